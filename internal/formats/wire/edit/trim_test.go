package edit_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/testsupport/edittest"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

func TestTrimmingLeavesAValidConversation(t *testing.T) {
	uses := regexp.MustCompile(`use(\d+)\.`)
	for name, d := range edittest.Dialects {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			messages, rule := d.Draw(t)
			got := d.Trim(t, d.Body(messages...), rule)
			if !strings.HasPrefix(got, strings.TrimSuffix(d.Body(messages[0]), "]}")) || !strings.HasSuffix(got, messages[len(messages)-1]+"]}") {
				t.Fatalf("the task or the question is gone: %s", got)
			}
			for _, use := range uses.FindAllStringSubmatch(got, -1) {
				if strings.Count(got, use[0]) != 2 || !strings.Contains(got, strings.ReplaceAll(d.Call, "#", use[1])) {
					t.Fatalf("%s has lost its pair or its thinking: %s", use[0], got)
				}
			}
			if !json.Valid([]byte(got)) {
				t.Fatalf("not JSON: %s", got)
			}
		}))
	}
}

func TestThePrefixSurvivesBetweenSteps(t *testing.T) {
	for name, d := range edittest.Dialects {
		for _, usesTool := range []bool{false, true} {
			messages := []string{edittest.Fill(d.User, 0, "the task")}
			var before, whole string
			steps := 0
			for n := range 60 {
				messages = append(messages, d.Turn(n, usesTool, 2000)...)
				whole = d.Body(messages...)
				got := d.Trim(t, whole, policy.Context{MaskAfter: 3, KeepMessages: 6})
				if !strings.HasPrefix(got, strings.TrimSuffix(before, "]}")) {
					steps++
				}
				before = got
			}
			if steps < 3 || steps > 15 || len(before) > len(whole)/3 {
				t.Errorf("%s, tools %t: %d steps leave %d of %d bytes", name, usesTool, steps, len(before), len(whole))
			}
		}
	}
}

func TestAStepThatWouldNotPayIsNotTaken(t *testing.T) {
	d := edittest.Dialects["chat"]
	messages := []string{edittest.Fill(d.User, 0, "the task")}
	for n := range 100 {
		messages = append(append(messages, d.Turn(2*n, true, 100)...), d.Turn(2*n+1, false, 4000)...)
	}
	if body := d.Body(messages...); d.Trim(t, body, policy.Context{MaskAfter: 3}) != body {
		t.Error("small results were masked at the cost of a large cache")
	}
}

func TestTidyingChangesOnlyWhatItNames(t *testing.T) {
	rule := policy.Context{DropRepeatedSystem: true, CompactJSON: true, StripFields: []string{"debug"}}
	for name, d := range edittest.Dialects {
		with := func(question, again, result, prose string) string {
			return d.Body(edittest.Fill(d.User, 0, question), edittest.Fill(d.Answer, 0, edittest.System), edittest.Fill(d.User, 0, again),
				edittest.Fill(d.Call, 1, ""), edittest.Fill(d.Result, 1, result), edittest.Fill(d.Call, 2, ""), edittest.Fill(d.Result, 2, prose))
		}
		const prose = `{ "debug": not JSON }`
		got := d.Trim(t, with(edittest.System+"\n\nOrder 7?", edittest.System, `{ "z": [1.50, {"debug": 1}, []],
			"debug": {"a": 2}, "id": 12345678901234567890, "s": "a  é" }`, prose), rule)
		if want := with("Order 7?", "[see the system prompt]", `{"z":[1.50,{},[]],"id":12345678901234567890,"s":"a  é"}`, prose); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}

	d, question := edittest.Dialects["chat"], `{"role":"user","content":"hi"}`
	if got := d.Trim(t, d.Body(question, edittest.Fill(`{"role":"system","content":TEXT}`, 0, edittest.System), question), rule); got != d.Body(question, question) {
		t.Errorf("a second system message stays: %s", got)
	}
}

func TestGeminiResultsMayHaveARoleOfTheirOwn(t *testing.T) {
	d, rule := edittest.Dialects["gemini"], policy.Context{MaskAfter: 1, Step: 1}
	body := d.Body(slices.Concat([]string{edittest.Fill(d.User, 0, "the task")}, d.Turn(1, true, 99), d.Turn(2, true, 99))...)
	for _, role := range []string{"tool", "function"} {
		as := strings.NewReplacer(`"user","parts":[{"functionResponse"`, `"`+role+`","parts":[{"functionResponse"`).Replace
		if got, want := d.Trim(t, as(body), rule), as(d.Trim(t, body, rule)); got != want || !strings.Contains(got, policy.Mask) {
			t.Errorf("%s:\n got %s\nwant %s", role, got, want)
		}
	}
}

func TestAResultThatIsAnObjectIsTidiedWithin(t *testing.T) {
	d, rule := edittest.Dialects["gemini"], policy.Context{CompactJSON: true, StripFields: []string{"debug"}}
	with := func(response string) string {
		return d.Body(edittest.Fill(d.Call, 1, ""), strings.Replace(d.Result, `{"output":TEXT}`, response, 1))
	}
	for sent, want := range map[string]string{
		`{"output": "{ \"a\": 1, \"debug\": 2 }"}`: `{"output": "{\"a\":1}"}`,
		`{"output": "[ 1, 2 ]", "debug": 3}`:       `{"output":"[1,2]"}`,
		`{"rows": [1, 2]}`:                         `{"rows": [1, 2]}`, // the provider bills no spacing of the request's own
	} {
		if got := d.Trim(t, with(sent), rule); got != with(want) {
			t.Errorf("%s became %s", sent, got)
		}
	}
}

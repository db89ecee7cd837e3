// Package edittest writes conversations in every format, for the tests of edits.
package edittest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
	"github.com/gasto-dev/gasto/internal/formats/wire/edit"
	"github.com/gasto-dev/gasto/internal/formats/wire/gemini"
	"github.com/gasto-dev/gasto/internal/formats/wire/openai"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

// System is every conversation's system prompt.
const System = "You sort the orders of a small shop, and you answer with one word and nothing else."

// Dialect writes a conversation in a format. In its parts TEXT stands for a JSON
// string, and # for the number of the turn.
type Dialect struct {
	Format                     wire.Format
	Path, Head                 string
	User, Answer, Call, Result string
}

// Dialects has one for each endpoint whose history can be trimmed.
var Dialects = map[string]Dialect{
	"messages": {
		anthropic.Format, "/v1/messages", `{"model":"m","max_tokens":9,"system":[{"type":"text","text":TEXT}],"messages":[`,
		`{"role":"user","content":[{"type":"text","text":TEXT}]}`, `{"role":"assistant","content":[{"type":"text","text":TEXT}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"signed#"},{"type":"tool_use","id":"use#.","name":"f","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"use#.","content":[{"type":"text","text":TEXT}]}]}`,
	},
	"chat": {
		openai.Format, "/v1/chat/completions", `{"model":"m","messages":[{"role":"system","content":TEXT},`,
		`{"role":"user","content":TEXT}`, `{"role":"assistant","content":TEXT}`,
		`{"role":"assistant","tool_calls":[{"id":"use#.","type":"function","function":{"name":"f","arguments":"{}"}}]}`,
		`{"role":"tool","tool_call_id":"use#.","content":TEXT}`,
	},
	"responses": {
		openai.Format, "/v1/responses", `{"model":"m","instructions":TEXT,"input":[`,
		`{"type":"message","role":"user","content":TEXT}`, `{"type":"message","role":"assistant","content":TEXT}`,
		`{"type":"reasoning","id":"r","summary":[],"encrypted_content":"signed#"},{"type":"function_call","call_id":"use#.","name":"f","arguments":"{}"}`,
		`{"type":"function_call_output","call_id":"use#.","output":TEXT}`,
	},
	"converse": {
		bedrock.Format, "/model/m/converse", `{"system":[{"text":TEXT}],"messages":[`,
		`{"role":"user","content":[{"text":TEXT}]}`, `{"role":"assistant","content":[{"text":TEXT}]}`,
		`{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"hm","signature":"signed#"}}},{"toolUse":{"toolUseId":"use#.","name":"f","input":{}}}]}`,
		`{"role":"user","content":[{"toolResult":{"toolUseId":"use#.","content":[{"text":TEXT}]}}]}`,
	},
	"gemini": {
		gemini.Format, "/v1beta/models/m:generateContent", `{"systemInstruction":{"parts":[{"text":TEXT}]},"contents":[`,
		`{"role":"user","parts":[{"text":TEXT}]}`, `{"role":"model","parts":[{"text":TEXT}]}`,
		`{"role":"model","parts":[{"functionCall":{"id":"use#.","name":"f","args":{}}}]}`,
		`{"role":"user","parts":[{"functionResponse":{"id":"use#.","name":"f","response":{"output":TEXT}}}]}`,
	},
}

// Fill returns a part with its turn and its text.
func Fill(part string, turn int, text string) string {
	quoted, _ := json.Marshal(text)
	return strings.Replace(strings.ReplaceAll(part, "#", fmt.Sprint(turn)), "TEXT", string(quoted), 1)
}

// Body returns the request that sends the messages.
func (d Dialect) Body(messages ...string) string {
	return Fill(d.Head, 0, System) + strings.Join(messages, " ,\n") + "]}"
}

// Turn returns an answer and what follows it, which has about size bytes.
func (d Dialect) Turn(n int, usesTool bool, size int) []string {
	text := fmt.Sprintf("text%d.%s", n, strings.Repeat("x", size))
	if usesTool {
		return []string{Fill(d.Call, n, ""), Fill(d.Result, n, text)}
	}
	return []string{Fill(d.Answer, n, "ok"), Fill(d.User, n, text)}
}

// Draw returns any messages, and any rule to trim them by.
func (d Dialect) Draw(t *rapid.T) (messages []string, rule policy.Context) {
	rule = policy.Context{
		MaskAfter: rapid.IntRange(0, 4).Draw(t, "mask"), KeepMessages: rapid.IntRange(0, 6).Draw(t, "keep"), Step: rapid.IntRange(0, 3).Draw(t, "step"),
	}
	messages = []string{Fill(d.User, 0, "the task")}
	for n, usesTool := range rapid.SliceOfN(rapid.Bool(), 0, 30).Draw(t, "tools") {
		messages = append(messages, d.Turn(n, usesTool, rapid.IntRange(0, 2000).Draw(t, "size"))...)
	}
	return messages, rule
}

// Trim returns a body as the gateway would send it under a rule.
func (d Dialect) Trim(t rapid.TB, body string, rule policy.Context) string {
	request, err := d.Format.Request(d.Format.Route(http.MethodPost, d.Path), http.Header{}, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return string(edit.Trim(&request, []byte(body), &rule))
}

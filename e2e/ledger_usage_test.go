package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// Each object has 10,000 tokens of prompt, of which 8,000 were cached, and 500 of output.
func TestAProvidersUsageIsTakenAsItIs(t *testing.T) {
	l := newLedger(t)
	const gpt, claude, gemini = 0.005 + 0.01 + 0.005, 0.006 + 0.0024 + 0.0075, 0.0006 + 0.00024 + 0.00125
	for i, c := range []struct {
		model, usage string
		want         float64
	}{
		{"gpt-4o", `{"prompt_tokens": 10000, "completion_tokens": 500, "total_tokens": 10500, "prompt_tokens_details": {"cached_tokens": 8000, "audio_tokens": null}, "completion_tokens_details": null}`, gpt},
		{"gpt-4o", `{"input_tokens": 10000, "input_tokens_details": {"cached_tokens": 8000}, "output_tokens": 500, "output_tokens_details": {"reasoning_tokens": 100}, "total_tokens": 10500}`, gpt},
		{"claude-sonnet-4-5", `{"input_tokens": 2000, "cache_read_input_tokens": 8000, "cache_creation_input_tokens": 0, "output_tokens": 500, "service_tier": "standard"}`, claude},
		{"claude-sonnet-4-5", `{"input_tokens": 2000, "cache_read_input_tokens": 8000, "output_tokens": 500, "service_tier": "batch"}`, claude / 2},
		{"global.anthropic.claude-sonnet-4-5-20250929-v1:0", `{"inputTokens": 2000, "cacheReadInputTokens": 8000, "outputTokens": 500, "totalTokens": 10500}`, claude},
		{"gemini-2.5-flash", `{"promptTokenCount": 10000, "cachedContentTokenCount": 8000, "candidatesTokenCount": 300, "thoughtsTokenCount": 200, "totalTokenCount": 10500}`, gemini},
		{"openai/gpt-4o", `{"prompt_tokens": 10000, "completion_tokens": 500, "cost": 0.0123}`, 0.0123},
		{"claude-sonnet-4-5", `{"input_tokens": 2000, "cache_read_input_tokens": 8000, "output_tokens": 500, "iterations": [
			{"type": "compaction", "input_tokens": 1000, "output_tokens": 100}, {"type": "message", "input_tokens": 2000, "cache_read_input_tokens": 8000, "output_tokens": 500}]}`, claude + 0.0045},
	} {
		run := fmt.Sprint("run-", i)
		l.say(200, "runs", `{"id": "`+run+`"}`)
		for range 2 { // and its retry
			l.say(200, "runs/"+run+"/calls", fmt.Sprintf(`{"id": "api", "model": %q, "usage": %s, "service_tier": null}`, c.model, c.usage))
		}
		l.ok("runs", "call", run, "--model", c.model, "--usage", c.usage)
		newHome(t).joins(l.url, l.agent).ok("runs", "call", run, "--model", c.model, "--usage", c.usage)
		total := l.total("--where", "run="+run)
		wantUSD(t, c.usage, total.Cost, 3*c.want)
		wantUSD(t, "its estimate", total.Estimated, 0)
	}

	for _, members := range []string{
		`"usage": {"tokens": 5}`, `"usage": "a lot"`, `"usage": {"prompt_tokens": -5}`, `"usage": {"prompt_tokens": 5}, "output_tokens": 5`,
		`"input_tokens": 5, "uncached_input_tokens": 5`, `"input_tokens": 5, "detail": {"audio_input_tokens": 6}`,
	} {
		l.say(400, "runs/run-0/calls", `{"id": "bad", "model": "gpt-4o", `+members+`}`)
	}
	l.say(200, "runs/run-0/calls", `{"id": "more", "model": "gpt-4o", "usage": {"prompt_tokens": 5, "note": "words of a user"}}`)
	if strings.Contains(l.stored(), "words of a user") {
		t.Error("the usage object was stored")
	}
}

func TestCountsThatMayHoldTheCacheTwiceAreAnEstimate(t *testing.T) {
	l := newLedger(t)
	for i, c := range []struct {
		members         string
		cost, estimated float64
	}{
		{`"model": "gpt-4o", "input_tokens": 10000, "cache_read_tokens": 8000`, 0.035, 0.035},
		{`"model": "gpt-4o", "uncached_input_tokens": 10000, "cache_read_tokens": 8000`, 0.035, 0},
		{`"model": "gpt-4o", "input_tokens": 2000, "cache_read_tokens": 8000`, 0.015, 0},
		{`"model": "claude-sonnet-4-5", "input_tokens": 10000, "cache_read_tokens": 8000`, 0.0324, 0},
		{`"model": "gemini-2.5-flash", "input_tokens": 10000, "detail": {"audio_input_tokens": 10000}`, 0.01, 0},
	} {
		run := fmt.Sprint("run-", i)
		l.say(200, "runs", `{"id": "`+run+`"}`)
		if got := l.say(200, "runs/"+run+"/calls", `{"id": "1", `+c.members+`}`); strings.Contains(got.Warning, "as usage") != (c.estimated > 0) {
			t.Errorf("%s: the warning is %q", c.members, got.Warning)
		}
		total := l.total("--where", "run="+run)
		wantUSD(t, c.members, total.Cost, c.cost)
		wantUSD(t, "its estimate", total.Estimated, c.estimated)
	}
}

func TestACallThroughTheGatewayThatIsReportedTooCountsOnce(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(scripted.Script{Usage: spend.Usage{Input: 2000, CacheRead: 8000, Output: 500}, Text: "ok"}), "")
	l := &ledger{runningServer: g.runningServer, agent: g.agent}
	l.say(200, "runs", `{"id": "r"}`)
	for i := range 4 {
		var answer struct {
			ID, Model string
			Usage     json.RawMessage
		}
		must(t, json.Unmarshal([]byte(g.askOpenAI("gpt-4o", "Gasto-Run", "r").body), &answer))
		if i%2 == 0 {
			answer.ID = ""
		}
		l.say(200, "runs/r/calls", fmt.Sprintf(`{"id": "%d", "response_id": %q, "model": %q, "usage": %s}`, i, answer.ID, answer.Model, answer.Usage))
	}
	wantUSD(t, "four calls", g.total().Cost, 4*0.02)
	g.ok("check")
}

package otlp

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestUsageOfEvents(t *testing.T) {
	for name, c := range map[string]struct {
		event attributes
		want  spend.Usage
	}{
		"lifetimes": {
			request(attributes{"cache_read_tokens": "7", "cache_creation_tokens": 30.0, "cache_creation_1h_tokens": 20}),
			spend.Usage{Input: 1000, CacheRead: 7, CacheWrite5m: 10, CacheWrite1h: 20, Output: 100},
		},
		"a long lifetime in the cost": {
			request(attributes{"cache_creation_tokens": 1000, "cost_usd": 0.014}),
			spend.Usage{Input: 1000, CacheWrite1h: 1000, Output: 100},
		},
		"a short lifetime in the cost": {
			request(attributes{"cache_creation_tokens": 1000, "cost_usd": "0.011"}),
			spend.Usage{Input: 1000, CacheWrite5m: 1000, Output: 100},
		},
		"searches in the cost": {
			request(attributes{"query_source": "web_search_tool", "cost_usd": 0.036}),
			spend.Usage{Input: 1000, Output: 100, WebSearches: 3},
		},
		"a search tool that made none": {
			request(attributes{"query_source": "web_search_tool", "cost_usd": 0.006}),
			spend.Usage{Input: 1000, Output: 100},
		},
		"searches at other prices": {
			request(attributes{"query_source": "web_search_tool", "cost_usd": 0.0777}),
			spend.Usage{Input: 1000, Output: 100, WebSearches: 1},
		},
		"a dear turn is no search": {request(attributes{"cost_usd": 0.036}), spend.Usage{Input: 1000, Output: 100}},
		"Codex": {
			attributes{
				"event.name": "codex.sse_event", "event.kind": "response.completed", "input_token_count": "100", "output_token_count": "9",
				"cached_token_count": 60, "cache_write_token_count": 30, "reasoning_token_count": 4, "tool_token_count": "109",
			},
			spend.Usage{Input: 10, CacheRead: 60, CacheWrite5m: 30, Output: 9},
		},
		"Gemini CLI": {
			attributes{
				"event.name": "gemini_cli.api_response", "input_token_count": 100, "output_token_count": 9,
				"cached_content_token_count": 60, "thoughts_token_count": 4, "tool_token_count": 5,
			},
			spend.Usage{Input: 45, CacheRead: 60, Output: 13},
		},
	} {
		if got := only(t, Logs(logsOf(claudeCode, c.event), now)).Usage; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestEqualCallsHaveKeysOfTheirOwnThatRepeatsKeep(t *testing.T) {
	logs := logsOf(claudeCode,
		request(nil), request(nil),
		request(attributes{"request_id": "relay"}), request(attributes{"request_id": "relay"}),
		request(attributes{"request_id": "req_1", "request_status": "failed"}), request(attributes{"request_id": "req_1"}),
	)
	first, again := Logs(logs, now).Sightings, Logs(logs, now+5000).Sightings
	keys := map[string]bool{}
	for i, s := range first {
		if keys[s.Key] = true; s.Key != again[i].Key || s.Failed != (i == 4) || s.Failed != (s.Quality == spend.Partial) {
			t.Errorf("call %d is %+v, and then has the key %q", i, s, again[i].Key)
		}
	}
	if len(keys) != 6 {
		t.Errorf("six calls have the keys %v", keys)
	}
}

func TestBadCallsAreRejectedAlone(t *testing.T) {
	for _, count := range []any{-1, 1.5, "many", math.NaN(), math.Inf(1), int64(math.MaxInt64), true, []any{1}} {
		d := Logs(logsOf(claudeCode, request(attributes{"output_tokens": count}), request(nil)), now)
		if len(d.Sightings) != 1 || d.Rejected != 1 || d.Reason != errBadCount.Error() {
			t.Errorf("a count of %v gave %+v", count, d)
		}
	}

	logs := logsOf(claudeCode, request(nil), request(attributes{"request_id": "req_1"}))
	for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.SetTimestamp(0)
	}
	if d := Logs(logs, now); d.Rejected != 1 || len(d.Sightings) != 1 || d.Sightings[0].At != now {
		t.Errorf("two calls without a time gave %+v", d)
	}
}

func TestAnotherProgramsEventIsNoCall(t *testing.T) {
	if d := Logs(logsOf(attributes{"service.name": "shop"}, request(nil)), now); len(d.Sightings) != 0 || !slices.Equal(d.Clients, []string{"shop"}) {
		t.Errorf("got %+v", d)
	}
}

func TestResourceAttributesBecomeDimensions(t *testing.T) {
	s := only(t, Logs(logsOf(attributes{
		"service.name": "claude-code", "team": "pay\x1b[2Jments", "cost.centre": 42, "project": "shop", "deployment.environment.name": "ci",
		"process.command_args": []any{"-p", "said"}, "process.command_line": "said", "app.last_prompt": "said", "API_KEY": "said",
		"note": strings.Repeat("said ", 30), "host.name": "box", "service.instance.id": "1", "model": "other", "purpose": "other",
	}, request(nil)), now))
	want := spend.Labels{spend.Model: "claude-opus-5-5", spend.Client: spend.ClaudeCode, spend.Purpose: spend.PurposeMain, spend.Project: "shop"}
	want.Set("team", "pay\uFFFD[2Jments")
	want.Set("cost.centre", "42")
	want.Set("deployment.environment.name", "ci")
	if s.Labels != want {
		t.Errorf("got %q, want %q", s.Labels, want)
	}

	many := attributes{"service.name": "claude-code"}
	for i := range 100 {
		many[fmt.Sprintf("d%02d", i)] = "x"
	}
	if kept := only(t, Logs(logsOf(many, request(nil)), now)).Labels.Attributes(); len(kept) != maxDimensions || !kept.Has("d00") || !kept.Has("d15") {
		t.Errorf("kept %v, want the first %d by name", kept, maxDimensions)
	}
}

func TestMetricsOnlyNameTheirSender(t *testing.T) {
	metrics := pmetric.NewMetrics()
	group := metrics.ResourceMetrics().AppendEmpty()
	group.Resource().Attributes().PutStr("service.name", "renamed")
	metric := group.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("claude_code.token.usage")
	metric.SetEmptySum().DataPoints().AppendEmpty().SetIntValue(1000)
	if d := Metrics(metrics, now); len(d.Sightings) != 0 || !slices.Equal(d.NeedLogs, []string{spend.ClaudeCode}) {
		t.Errorf("got %+v", d)
	}
}

func TestAPromptNamesItsSessionsPayer(t *testing.T) {
	prompt := attributes{"event.name": "user_prompt", "session.id": "s", "user.email": "ana@example.com", "prompt": "hello"}
	d := Logs(logsOf(attributes{"service.name": "claude-code", "team": "pay"}, prompt), now)
	want := spend.Run{
		RunKey: spend.RunKey{Client: spend.ClaudeCode, ID: "s"}, Started: spend.InstantOf(noon), Ended: spend.InstantOf(noon),
		Labels: spend.Labels{spend.Client: spend.ClaudeCode, spend.User: "ana@example.com", spend.Attributes: "team=pay"},
	}
	if len(d.Sightings) != 0 || len(d.Runs) != 1 || d.Runs[0] != want {
		t.Errorf("got %+v", d.Batch)
	}
}

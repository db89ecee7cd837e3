package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// spanBySpan returns a request for each span that a real framework exported.
func spanBySpan(t *testing.T, framework string) (requests []string) {
	t.Helper()
	for _, body := range readLines(t, "testdata/frameworks/"+framework+".jsonl.gz") {
		var export struct {
			ResourceSpans []struct {
				Resource   json.RawMessage
				ScopeSpans []struct {
					Scope json.RawMessage
					Spans []json.RawMessage
				}
			}
		}
		must(t, json.Unmarshal([]byte(body), &export))
		for _, group := range export.ResourceSpans {
			for _, scope := range group.ScopeSpans {
				for _, span := range scope.Spans {
					const request = `{"resourceSpans":[{"resource":%s,"scopeSpans":[{"scope":%s,"spans":[%s]}]}]}`
					requests = append(requests, fmt.Sprintf(request, group.Resource, scope.Scope, span))
				}
			}
		}
	}
	return requests
}

// The costs are those that a scripted provider billed while the frameworks ran.
func TestRealFrameworksSpansInAnyOrderAndAcrossARestart(t *testing.T) {
	type calls = map[string]int64
	for framework, want := range map[string]struct {
		cost   float64
		agents calls
	}{
		"ai5-stream":          {0.106373, calls{"orchestrator": 4, "researcher": 2}},
		"ai7-slowtools":       {0.106373, calls{"orchestrator": 4, "researcher": 2}},
		"lc-openinference":    {0.106217, calls{"orchestrator": 3, "researcher": 2}},
		"litellm-requestspan": {0.106217, calls{"orchestrator": 3, "researcher": 2}},
		"strands":             {0.106217, calls{"orchestrator": 3, "researcher": 2}},
		"mastra":              {0.0902484, calls{"support": 4, "auditor": 2}},
		"adk":                 {0.01127208, calls{"support": 4, "auditor": 2}},
		"genkit":              {0.062518, calls{"support": 4, "auditor": 2}},
	} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			requests, h := spanBySpan(t, framework), newHome(t)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
			key := h.key("admin")
			for half := range slices.Chunk(requests, len(requests)/2+1) {
				s := h.serve()
				s.admin = key
				s.deliver(half...)
				s.stop()
			}
			wantUSD(t, "the cost", h.total().Cost, want.cost)
			wantCalls(t, h.by("agent"), want.agents)
			if runs := h.outlines(); len(runs) != 2 || !strings.HasPrefix(runs[1], "1 delegation") {
				t.Errorf("got the runs %q, want an agent and its subagent", runs)
			}
			h.ok("check")

			fromFile := newHome(t)
			fromFile.importText("spans.jsonl", strings.Join(requests, "\n"))
			if got, want := slices.Sorted(maps.Keys(fromFile.by("run"))), slices.Sorted(maps.Keys(h.by("run"))); !slices.Equal(got, want) {
				t.Errorf("a file gave the runs %q, and the server %q", got, want)
			}
		})
	}
}

func TestSpansWithoutCountsAreCallsOfUnknownCost(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	s.deliver(spanBySpan(t, "sdk-traceloop-stream")...)
	var report struct {
		Total struct {
			Calls      int64
			LowerBound int64 `json:"lower_bound_calls"`
		}
	}
	if s.json(&report, "report"); report.Total.Calls != 5 || report.Total.LowerBound != 3 {
		t.Errorf("got %+v, want five calls, three of them without a cost", report.Total)
	}
	s.stop()
	wantText(t, s.doctor(), "lack counts", "@traceloop/instrumentation-openai", "include_usage")
}

// spanAt is genAISpan for one second, which begins some seconds into the morning.
func spanAt(second, id, parent int, attributes ...string) string {
	start := morning.UnixNano()
	moved := morning.Add(time.Duration(second) * time.Second).UnixNano()
	times := strings.NewReplacer(fmt.Sprint(start), fmt.Sprint(moved), fmt.Sprint(start+10e9), fmt.Sprint(moved+1e9))
	return times.Replace(genAISpan(id, parent, attributes...))
}

func TestToolSpansShowALoop(t *testing.T) {
	for name, c := range map[string]struct {
		arguments func(turn int) string
		loops     bool
	}{
		"the same arguments": {func(int) string { return `{"sku":"private-9"}` }, true},
		"other arguments":    {func(turn int) string { return fmt.Sprintf(`{"sku":"private-%d"}`, turn) }, false},
		"none recorded":      {func(int) string { return "" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newHome(t).serve()
			for turn := range 12 {
				s.deliver(genAIRequest(spanAt(4*turn, 2+2*turn, 1, "gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4o",
					"gen_ai.usage.input_tokens", fmt.Sprint(50_000+100*turn), "gen_ai.usage.output_tokens", "50")))
				s.deliver(genAIRequest(spanAt(4*turn+2, 3+2*turn, 1, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "stock",
					"gen_ai.tool.call.arguments", c.arguments(turn), "gen_ai.tool.call.result", "none")))
			}
			why := s.ok("why", fmt.Sprintf("%032x", 1), "--json")
			if strings.Contains(why, `"loop"`) != c.loops || strings.Contains(s.stored(), "private-") {
				t.Errorf("got %s", why)
			}
		})
	}
}

// costMetric is a point of Claude Code's metric, for a period in minutes of the morning.
func costMetric(from, until int, dollars float64) string {
	at := func(minute int) int64 { return morning.Add(time.Duration(minute) * time.Minute).UnixNano() }
	return fmt.Sprintf(`{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"claude_code.cost.usage","sum":{"dataPoints":[`+
		`{"startTimeUnixNano":"%d","timeUnixNano":"%d","asDouble":%g,"attributes":[{"key":"session.id","value":{"stringValue":"s"}},`+
		`{"key":"model","value":{"stringValue":"claude-sonnet-4-6"}}]}]}}]}]}]}`, at(from), at(until), dollars)
}

// sessionCall is a call in that session, of $0.03.
func sessionCall(minute int) string {
	return fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","body":{"stringValue":"claude_code.api_request"},"attributes":[`+
		`{"key":"session.id","value":{"stringValue":"s"}},{"key":"model","value":{"stringValue":"claude-sonnet-4-6"}},`+
		`{"key":"input_tokens","value":{"intValue":"10000"}}]}]}]}]}`, morning.Add(time.Duration(minute)*time.Minute).UnixNano())
}

// agentTurn is a span of Claude's Agent SDK in that session, which ends at a minute of the morning.
func agentTurn(until int, prompt int64, dollars float64) string {
	span := genAISpan(until, 0, "openinference.span.kind", "AGENT", "session.id", "s",
		"llm.model_name", "claude-sonnet-4-6", "llm.token_count.prompt", fmt.Sprint(prompt), "llm.cost.total", fmt.Sprint(dollars))
	span = strings.Replace(span, fmt.Sprint(morning.UnixNano()+10e9), fmt.Sprint(minutes(until).UnixNano()), 1)
	return strings.Replace(genAIRequest(span), `{"spans"`, `{"scope":{"name":"@arizeai/openinference-instrumentation-claude-agent-sdk"},"spans"`, 1)
}

func TestAPushSendsWhatAStatedCostAdds(t *testing.T) {
	for name, stated := range map[string]string{"a metric": costMetric(0, 6, 0.09), "the SDK's span": agentTurn(6, 12, 0.09)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			team, laptop := newHome(t).serve(), newHome(t).serve()
			pusher := laptop.joins(team.url, team.key("agent", "--label", "user=ana"))
			for _, delivery := range []string{stated, sessionCall(1), sessionCall(3), sessionCall(5)} {
				laptop.deliver(delivery)
				pusher.ok("push")
				wantUSD(t, "the team's cost", team.total().Cost, 0.09)
			}
			wantUSD(t, "the part without calls", team.by("purpose")["unknown"].Cost, 0)
			team.ok("check")
		})
	}
}

func TestAStatedCostTopsASessionsCallsUp(t *testing.T) {
	agentSpan := agentTurn(6, 12, 0.09)
	for name, stated := range map[string][]string{
		"a running total":     {costMetric(0, 2, 0.03), costMetric(0, 6, 0.09), costMetric(0, 4, 0.06)},
		"deltas":              {costMetric(0, 2, 0.03), costMetric(2, 6, 0.06), costMetric(0, 2, 0.03)},
		"from a call's end":   {costMetric(2, 6, 0.09)},
		"the SDK's span":      {agentSpan},
		"turns that run on":   {agentTurn(6, 10_000, 0.09), agentTurn(2, 10_000, 0.03), agentTurn(4, 10_000, 0.06)},
		"turns that do not":   {agentTurn(2, 10_000, 0.03), agentTurn(6, 20_000, 0.06)},
		"that and the metric": {agentSpan, costMetric(0, 6, 0.09)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newHome(t).serve()
			s.deliver(stated...)
			wantUSD(t, "the stated cost alone", s.total().Cost, 0.09)
			for i, minute := range []int{1, 3, 5} {
				s.deliver(sessionCall(minute))
				wantUSD(t, "the cost", s.total().Cost, 0.09)
				wantUSD(t, "the part without calls", s.by("purpose")["unknown"].Cost, 0.06-0.03*float64(i))
			}
			s.deliver(sessionCall(7))
			wantUSD(t, "the cost after a later call", s.total().Cost, 0.12)
			s.ok("check")
		})
	}
}

func TestAnAgentsTotalCountsBeyondItsPayersGatewayCalls(t *testing.T) {
	for name, c := range map[string]struct {
		user, model string
		// units is the total that the agent reports, in addition to ana's two calls.
		units int
		want  map[string]float64
	}{
		"all passed the gateway": {"ana", "claude-sonnet-4-6", 2, map[string]float64{"ana": 2}},
		"some did":               {"ana", "claude-sonnet-4-6", 5, map[string]float64{"ana": 5}},
		"another payer's":        {"ben", "claude-sonnet-4-6", 2, map[string]float64{"ana": 2, "ben": 2}},
		"another model":          {"ana", "claude-sonnet-4-5", 2, map[string]float64{"ana": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGateway(t, always(unitCall), "")
			g.agent = g.key("agent", "--label", "user=ana")
			key, began := g.key("agent", "--label", "user="+c.user), time.Now()
			for range 2 {
				wantStatus(t, "her call", g.message(unitRequest), http.StatusOK)
			}
			span := genAISpan(1, 0, "gen_ai.operation.name", "invoke_agent", "gen_ai.request.model", c.model,
				"gen_ai.usage.input_tokens", fmt.Sprint(10_000*c.units), "gen_ai.usage.output_tokens", fmt.Sprint(1000*c.units))
			times := strings.NewReplacer(
				fmt.Sprint(morning.UnixNano()), fmt.Sprint(began.UnixNano()), fmt.Sprint(morning.UnixNano()+10e9), fmt.Sprint(time.Now().UnixNano()))
			for range 2 {
				g.accepts("/v1/traces", key, genAIRequest(times.Replace(span)))
				g.wantUnits(c.want)
			}
		})
	}
}

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

const (
	chatPath     = "/openai/v1/chat/completions"
	messagesPath = "/anthropic/v1/messages"
)

// postAll sends a request many times together. The function that it returns
// waits for the answers, and counts them by status.
func (g *gatewayServer) postAll(n int, path, body string, headers ...string) (wait func() map[int]int) {
	statuses := map[int]int{}
	var mutex sync.Mutex
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			a, _ := g.try(http.MethodPost, path, g.agent, body, headers...) // a failure counts under status 0
			mutex.Lock()
			defer mutex.Unlock()
			statuses[a.status]++
		})
	}
	return func() map[int]int {
		callers.Wait()
		return statuses
	}
}

// awaitCalls waits until the provider has had so many requests.
func (g *gatewayServer) awaitCalls(n int) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint("the provider has ", n, " calls"), func() bool { return len(g.provider.Calls()) == n })
}

func pdfRequest(pages, size int) string {
	file := "%PDF-1.4\n" + fmt.Sprintf("2 0 obj <</Type/Pages/Count %d>> endobj\n", pages) + strings.Repeat("3 0 obj <</Type/Page>> endobj\n", pages)
	file += strings.Repeat("%", size-len(file))
	return fmt.Sprintf(`{"model":"claude-sonnet-4-6","max_tokens":1024,"messages":[{"role":"user","content":[
		{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":%q}}]}]}`, base64.StdEncoding.EncodeToString([]byte(file)))
}

func TestOrdinaryCallsRunSideBySideUnderASmallBudget(t *testing.T) {
	for name, c := range map[string]struct {
		budget, path, body string
		together           int
	}{
		"no limit on output":           {"2", chatPath, `{"model":"gpt-4o","messages":[{"role":"user","content":"hello"}]}`, 12},
		"a hold of most of the budget": {"2", chatPath, `{"model":"gpt-5","messages":[{"role":"user","content":"hello"}]}`, 2},
		"a PDF":                        {"10", messagesPath, pdfRequest(6, 22_000), 20},
	} {
		t.Run(name, func(t *testing.T) {
			gate := make(chan struct{})
			g := newGateway(t, always(scripted.Script{Usage: spend.Usage{Input: 10, Output: 10}, Text: "ok", Gate: gate}), "")
			g.ok("budgets", "set", "all", "--limit", c.budget, "--per", "month")
			wait := g.postAll(20, c.path, c.body)
			g.awaitCalls(c.together)
			g.ok("check")
			close(gate)
			if statuses := wait(); statuses[200] != 20 {
				t.Errorf("statuses %v", statuses)
			}
		})
	}
}

func TestALargeTurnAndSmallCallsDoNotWaitForEachOther(t *testing.T) {
	gate := make(chan struct{})
	g := newGateway(t, always(scripted.Script{Usage: spend.Usage{Input: 10, Output: 10}, Text: "ok", Gate: gate}), "")
	g.ok("limits", "set", "--max-cost", "5")
	small := `{"model":"claude-haiku-4-5","max_tokens":32000,"messages":[{"role":"user","content":"a title"}]}`
	large := fmt.Sprintf(`{"model":"claude-opus-5","max_tokens":128000,"messages":[{"role":"user","content":[
		{"type":"text","text":%q,"cache_control":{"type":"ephemeral","ttl":"1h"}}]}]}`, strings.Repeat("word ", 80_000))
	var waits []func() map[int]int
	for i, body := range []string{small, large, small} {
		waits = append(waits, g.postAll(1, messagesPath, body, "Gasto-Run", "r"))
		g.awaitCalls(i + 1)
	}
	g.ok("check")
	close(gate)
	for i, wait := range waits {
		if statuses := wait(); statuses[200] != 1 {
			t.Errorf("call %d: %v", i, statuses)
		}
	}
}

func TestSearchWithNoLimitPassesABudgetByOneCallAtMost(t *testing.T) {
	search := scripted.Script{Usage: spend.Usage{Input: 800_000, Output: 6_000, WebSearches: 10}, Text: "ok", Delay: 50 * time.Millisecond}
	g := newGateway(t, always(search), "")
	g.ok("budgets", "set", "all", "--limit", "20", "--per", "month")
	statuses := g.postAll(30, messagesPath, `{"model":"claude-sonnet-4-6","max_tokens":8000,
		"tools":[{"type":"web_search_20250305","name":"web_search"}],"messages":[{"role":"user","content":"news"}]}`)()
	if statuses[200] != 8 || statuses[402] != 22 {
		t.Errorf("statuses %v", statuses)
	}
	wantUSD(t, "the total", g.total().Cost, 8*2.59)
}

func TestASpentCapAdmitsAModelThatCostsNothing(t *testing.T) {
	for _, cap := range []string{"budgets set all --limit 0.05 --per day", "budgets set all --limit 0.05 --per day --strict", "credits add --usd 0.05"} {
		t.Run(cap, func(t *testing.T) {
			g := newGateway(t, always(dime), "")
			g.ok("prices", "set", "house-model", "--input", "0", "--output", "0")
			g.ok(strings.Fields(cap)...)
			g.ok("runs", "start", "r")
			_ = g.run("runs", "call", "r", "--id", "c", "--cost", "0.10") // which says that the run must stop
			wantUSD(t, "the spend", g.total().Cost, 0.1)
			wantStatus(t, "a call that costs money", g.message(dimeRequest), 402)
			wantStatus(t, "a free call", g.send("POST", chatPath, g.agent, `{"model":"house-model","messages":[]}`), 200)
		})
	}
}

func TestANewSessionWaitsForTheLabelsThatWouldStopIt(t *testing.T) {
	g := newGateway(t, always(dime), "")
	g.ok("budgets", "set", "pay", "--limit", "0.1", "--per", "month", "--where", "team=pay")
	wantStatus(t, "the first session", g.message(dimeRequest, "X-Claude-Code-Session-Id", "first"), 200)
	g.promptTelemetry("first", "pay")

	for team, want := range map[string]int{"pay": 402, "search": 200} {
		wait := g.postAll(1, messagesPath, dimeRequest, "X-Claude-Code-Session-Id", team)
		eventually(t, "the session has begun", func() bool { return g.run("runs", team).status == 0 })
		g.promptTelemetry(team, team)
		if statuses := wait(); statuses[want] != 1 {
			t.Errorf("a session of the team %s: %v", team, statuses)
		}
	}
}

// promptTelemetry sends the event with which Claude Code begins a turn.
func (g *gatewayServer) promptTelemetry(session, team string) {
	g.t.Helper()
	g.claudeEvent(team, "event.name", "user_prompt", "session.id", session, "user.email", coder)
}

// claudeEvent takes an event's attributes as alternating names and values.
func (g *gatewayServer) claudeEvent(team string, attributes ...any) {
	g.t.Helper()
	body := fmt.Sprintf(`{"resourceLogs":[{"resource":{"attributes":%s},"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","attributes":%s}]}]}]}`,
		otlpAttributes("service.name", "claude-code", "team", team), time.Now().UnixNano(), otlpAttributes(attributes...))
	wantStatus(g.t, "the telemetry", g.send("POST", "/v1/logs", g.agent, body), 200)
}

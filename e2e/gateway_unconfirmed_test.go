package e2e

import (
	"context"
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// abandon sends a request, and hangs up once the provider has it.
func (g *gatewayServer) abandon(path, body string) (reached bool) {
	g.t.Helper()
	before := len(g.provider.Calls())
	ctx, hangUp := context.WithCancel(g.t.Context())
	defer hangUp()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, strings.NewReader(body))
	must(g.t, err)
	request.Header.Set("Authorization", "Bearer "+g.agent)
	refused := make(chan struct{})
	go func() {
		if response, err := g.client.Do(request); err == nil {
			if response.StatusCode != http.StatusOK {
				close(refused)
			}
			<-ctx.Done()
			_ = response.Body.Close()
		}
	}()
	eventually(g.t, "the call is made or refused", func() bool {
		select {
		case <-refused:
			return true
		default:
			reached = len(g.provider.Calls()) > before
			return reached
		}
	})
	return reached
}

type budgetStanding struct {
	Spent       float64 `json:"spent_usd"`
	Unconfirmed float64 `json:"unconfirmed_usd"`
	Held        float64 `json:"held_usd"`
	Left        float64 `json:"left_usd"`
}

func (h *home) onlyBudget() budgetStanding {
	h.t.Helper()
	var all struct{ Budgets []budgetStanding }
	h.json(&all, "budgets")
	return all.Budgets[0]
}

func TestAnAbandonedAnswerIsReadToItsEnd(t *testing.T) {
	gate := make(chan struct{})
	slow := dime
	slow.Gate = gate
	g := newGateway(t, always(slow), `wait = "100ms"`)
	g.ok("budgets", "set", "all", "--limit", "1", "--per", "month", "--strict")
	for range 12 {
		g.abandon(messagesPath, dimeRequest)
	}
	time.Sleep(1500 * time.Millisecond) // longer than a stream is read on
	close(gate)
	eventually(t, "the calls are booked", func() bool { return g.onlyBudget().Held == 0 })
	if total := g.total(); total.Calls != 9 || total.Estimated != 0 || len(g.provider.Calls()) != 9 {
		t.Errorf("%d calls were made, and the bill is %+v", len(g.provider.Calls()), total)
	}
	wantUSD(t, "the total", g.total().Cost, 0.9)
}

func TestCrashesCannotSpendPastABudget(t *testing.T) {
	for strict, most := range map[string]int{"--strict=true": 9, "--strict=false": 10} {
		t.Run(strict, func(t *testing.T) {
			never := dime
			never.Gate = make(chan struct{})
			g := newGateway(t, always(never), `wait = "100ms"`)
			g.ok("budgets", "set", "all", "--limit", "1", "--per", "month", strict)
			for range 4 {
				for range 4 {
					g.abandon(messagesPath, dimeRequest)
				}
				g.kill()
				g.runningServer = g.serve()
			}
			total, budget := g.total(), g.onlyBudget()
			if made := len(g.provider.Calls()); made != most || total.Calls != int64(made) || total.Estimated != total.Cost {
				t.Errorf("%d calls were made, and the bill is %+v", made, total)
			}
			if billed := 0.1 * float64(most); total.Cost < billed/3 || total.Cost > billed || budget.Spent+budget.Unconfirmed < billed {
				t.Errorf("$%.2f was billed; the estimate is %v, and the budget has %+v", billed, total.Cost, budget)
			}
			wantText(t, g.message(dimeRequest).body, "calls that were cut off may have cost")
			g.ok("budgets", "set", "other", "--limit", "5", "--per", "day", "--each", "model")
			g.ok("check")
		})
	}
}

func TestAReasoningStreamThatIsCutCountsWhatItMayHaveCost(t *testing.T) {
	for _, strict := range []string{"--strict=true", "--strict=false"} {
		t.Run(strict, func(t *testing.T) {
			thinking := scripted.Script{Usage: spend.Usage{Output: 10_000}, Reasoning: 9_990, Text: "ok", Fault: scripted.Cut, After: 1}
			g := newGateway(t, always(thinking), "")
			g.ok("budgets", "set", "all", "--limit", "1", "--per", "month", strict)
			for range 15 {
				_, _ = g.try("POST", "/openai/v1/responses", g.agent, `{"model":"gpt-5","stream":true,"max_output_tokens":10000,"input":"think"}`)
			}
			total := g.total()
			if made := len(g.provider.Calls()); made < 9 || made > 10 || total.Cost < 0.3 || total.Estimated != total.Cost {
				t.Errorf("%d calls were made, and the bill is %+v", made, total)
			}
			g.ok("check")
		})
	}
}

func TestALogReleasesWhatACrashLeftUnconfirmed(t *testing.T) {
	never := dime
	never.Gate = make(chan struct{})
	g := newGateway(t, always(never), "")
	g.ok("budgets", "set", "all", "--limit", "1", "--per", "month", "--strict")
	wait := g.postAll(1, messagesPath, strings.Replace(dimeRequest, "claude-opus-5", "claude-sonnet-4-6", 1), "X-Claude-Code-Session-Id", "s")
	g.awaitCalls(1)
	g.kill()
	wait()
	if budget := g.onlyBudget(); budget.Unconfirmed == 0 || budget.Left > 0.94 {
		t.Errorf("after the crash: %+v", budget)
	}
	g.save(newTranscript("s", time.Now()).call("a"))
	wantUSD(t, "what is left", g.onlyBudget().Left, 1-unitUSD)
	g.ok("check")
}

func TestALockedDatabaseGivesAPromptRefusal(t *testing.T) {
	g := newGateway(t, always(dime), "")
	if g.database != "" {
		t.Skip("it locks SQLite's file")
	}
	wantStatus(t, "a call before", g.message(dimeRequest), 200)
	db, err := sql.Open("sqlite", filepath.Join(g.dir, "gasto", "gasto.db"))
	must(t, err)
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE")
	must(t, err)

	// The client gives up long before a command would stop waiting.
	if statuses := g.postAll(5, messagesPath, dimeRequest)(); statuses[503] != 5 {
		t.Errorf("statuses %v", statuses)
	}
	wantStatus(t, "the health check", g.send("GET", "/healthz", "", ""), 503)
	wantStatus(t, "the API", g.send("POST", "/api/v1/runs", g.agent, `{"id":"r"}`), 503)
	wantText(t, g.log.String(), "another process holds the database's write lock")

	_, err = db.Exec("ROLLBACK")
	must(t, err)
	eventually(t, "calls pass again", func() bool { return g.message(dimeRequest).status == 200 })
	wantStatus(t, "the health check afterwards", g.send("GET", "/healthz", "", ""), 200)
	wantUSD(t, "the total", g.total().Cost, 0.2)
	g.ok("check")
}

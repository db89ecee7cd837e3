package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// askOpenAI asks a model for as much output as costs ten cents on gpt-4o.
func (g *gatewayServer) askOpenAI(model string, headers ...string) answer {
	g.t.Helper()
	body := fmt.Sprintf(`{"model":%q,"max_tokens":10000,"messages":[{"role":"user","content":"hi"}]}`, model)
	return g.send(http.MethodPost, "/openai/v1/chat/completions", g.agent, body, headers...)
}

// chatsAnswered asks a model again and again, and counts the answers.
func (g *gatewayServer) chatsAnswered(tries int, model string, headers ...string) (answered int) {
	g.t.Helper()
	for range tries {
		if g.askOpenAI(model, headers...).status == http.StatusOK {
			answered++
		}
	}
	return answered
}

// answeringAs makes one model answer the requests for every model except gpt-4o-mini.
func answeringAs(model string) func(*scripted.Call) scripted.Script {
	return func(call *scripted.Call) scripted.Script {
		if strings.Contains(string(call.Body), "gpt-4o-mini") {
			return scripted.Script{Usage: spend.Usage{Output: 1}, Text: "ok"}
		}
		return scripted.Script{Usage: spend.Usage{Output: 10000}, Text: "ok", Model: model}
	}
}

type shownBudget struct {
	Name, Broken string
	Spent        float64 `json:"spent_usd"`
}

func (h *home) shownBudgets() (budgets []shownBudget) {
	h.t.Helper()
	h.json(&struct{ Budgets any }{&budgets}, "budgets")
	return budgets
}

func TestACapOnAModelHoldsUnderEveryName(t *testing.T) {
	const dated = "gpt-4o-2024-08-06"
	for _, c := range []struct {
		flags, asked, answers string
		want                  int
	}{
		{"--where model=gpt-4o", "gpt-4o", dated, 10},
		{"--where model=" + dated, "gpt-4o", dated, 10},
		{"--where model=" + dated, dated, "gpt-4o", 10},
		{"--where Model=openai/GPT-4o", dated, dated, 10},
		{"--where model!=gpt-4o-mini", "gpt-4o", dated, 10},
		{"--where model!=gpt-4o-2024-05-13 --where model!=gpt-4o-mini", "gpt-4o", dated, 10},
		{"--each model --strict", "gpt-4o", dated, 9}, // the tenth's prompt might not fit
		// Only the answers show that these names belong to one model. Their spelling does not.
		{"--where model=gpt-4.1", "gpt-4.1", dated, 10},
		{"--where model=gpt-4o", "gpt-4.1", dated, 10},
		{"--each model", "gpt-4.1", dated, 10},
	} {
		t.Run(c.flags+" asked "+c.asked, func(t *testing.T) {
			t.Parallel()
			g := newGateway(t, answeringAs(c.answers), "")
			flags := strings.Fields(c.flags)
			g.ok(append(strings.Fields("budgets set model --limit 1 --per month"), flags...)...)
			if answered := g.chatsAnswered(15, c.asked); answered != c.want {
				t.Errorf("%d calls were answered, want %d", answered, c.want)
			}
			wantUSD(t, "the budget", g.shownBudgets()[0].Spent, 0.1*float64(c.want))
			if flags[0] == "--where" {
				wantUSD(t, "the report", g.total(flags...).Cost, 0.1*float64(c.want))
			}
			wantStatus(t, "another model", g.askOpenAI("gpt-4o-mini"), http.StatusOK)
			g.stop()
			g.runningServer = g.serve()
			wantStatus(t, "after a restart", g.askOpenAI(c.asked), http.StatusPaymentRequired)
			g.ok("check")
		})
	}
}

func TestASpentCapOnOneSnapshotAdmitsANameThatAnotherAnswers(t *testing.T) {
	t.Parallel()
	const old = "gpt-4o-2024-05-13"
	g := newGateway(t, func(call *scripted.Call) scripted.Script {
		if strings.Contains(string(call.Body), old) {
			return answeringAs(old)(call)
		}
		return answeringAs("gpt-4o-2024-08-06")(call)
	}, "")
	wantStatus(t, "the first call", g.askOpenAI("gpt-4o"), http.StatusOK)
	g.ok("budgets", "set", "old", "--limit", "0.15", "--per", "month", "--where", "model="+old)
	if answered := g.chatsAnswered(3, old); answered != 1 {
		t.Errorf("%d calls to the old snapshot were answered, want 1", answered)
	}
	wantStatus(t, "the name of the new one", g.askOpenAI("gpt-4o"), http.StatusOK)
}

func TestALimitOnAModelBindsTheRunsThatCallIt(t *testing.T) {
	t.Parallel()
	g := newGateway(t, answeringAs("gpt-4o-2024-08-06"), "")
	g.ok("limits", "set", "--where", "model=openai/gpt-4o", "--max-calls", "3")
	for model, want := range map[string]int{"gpt-4o": 3, "gpt-4o-2024-08-06": 3, "gpt-4o-mini": 4} {
		if answered := g.chatsAnswered(4, model, "Gasto-Run", model); answered != want {
			t.Errorf("a run on %s had %d calls answered, want %d", model, answered, want)
		}
	}

	declared := &ledger{runningServer: g.runningServer, agent: g.agent}
	declared.say(200, "runs", `{"id": "declared"}`)
	for i := 1; i <= 3; i++ {
		got := declared.say(200, "runs/declared/calls", fmt.Sprintf(`{"id": "%d", "model": "GPT-4o", "output_tokens": 1}`, i))
		if got.GoOn != (i < 3) {
			t.Errorf("after call %d: %+v", i, got)
		}
	}
	g.ok("check")
}

func TestAPolicyTakesAFilter(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(dime), "")
	g.append("gasto/gasto.toml", `[tiers.openai]
economy = "gpt-4o-mini"
[[policy]]
model = "gpt-4o"
where = ["user != ana"]
tier = "economy"
`)
	g.stop()
	g.runningServer = g.serve()
	wantHeaders(t, g.askOpenAI("gpt-4o-2024-08-06"), "Gasto-Model", "gpt-4o-mini")
	wantHeaders(t, g.askOpenAI("gpt-4o", "Gasto-User", "ana"), "Gasto-Model", "")
	wantHeaders(t, g.askOpenAI("gpt-4.1"), "Gasto-Model", "")
	wantUSD(t, "gpt-4o alone", g.total("--where", "model=gpt-4o").Cost, 0.04)
}

func TestBudgetsAndReportsReadAFilterAlike(t *testing.T) {
	l := newLedger(t)
	l.spend("a", `, "project": "shop", "attributes": {"team": "pay", "mcp_server": "stock", "version": "2.1"}`, "1")
	l.spend("b", `, "project": "a,b", "attributes": {"team": "risk"}`, "2")
	l.spend("c", ``, "4")
	for condition, want := range map[string]float64{
		"mcp=stock": 1, "client_version=2.1": 1, "team!=pay": 6, "team != ": 3, "project = shop": 1, "project=a,b": 2, "Project=": 4,
	} {
		l.ok("budgets", "set", "b", "--limit", "100", "--per", "month", "--where", condition)
		wantUSD(t, "a budget on "+condition, l.shownBudgets()[0].Spent, want)
		wantUSD(t, "a report on "+condition, l.total("--where", condition).Cost, want)
		wantUSD(t, "a server's report on "+condition, newHome(t).joins(l.url, l.admin).total("--where", condition).Cost, want)
	}

	everywhere := [][]string{{"budgets", "set", "new", "--limit", "1", "--per", "day"}, {"limits", "set", "--max-cost", "1"}, {"report"}, {"runs"}, {"why"}, {"export"}}
	refused := func(commands [][]string, wayOut string, flags ...string) {
		for _, command := range commands {
			if o := l.run(slices.Concat(command, flags)...); o.status != 2 || !strings.Contains(strings.Join(strings.Fields(o.stderr), " "), wayOut) {
				t.Errorf("%q %q: %+v; want a refusal with %q", command, flags, o, wayOut)
			}
		}
	}
	refused(everywhere, "DIM!=VALUE", "--where", "cost>=5")
	refused(everywhere, "a condition of its own", "--where", "project=shop,blog")
	refused(everywhere, "a condition of its own", "--where", "model=gpt-4*")
	refused(everywhere[:2], "only reports", "--where", "Source=api")
	refused(everywhere[:1], "name one", "--each", "team,user")
	refused(everywhere[:1], "name one", "--each", "team", "--each", "user")
	refused(everywhere[:1], "only reports", "--each", "Day")
	refused(everywhere[:1], "--strict=false", "--where", "mcp=stock", "--strict")
	if budgets := l.shownBudgets(); len(budgets) != 1 {
		t.Errorf("a refused budget was stored: %+v", budgets)
	}
}

func TestChangesToOneRuleAtOnceAllHold(t *testing.T) {
	l := newLedger(t)
	kinds := []string{"calls", "depth", "context", "loop", "unattended", "rounds"}
	var admins sync.WaitGroup
	for _, kind := range kinds {
		admin := newHome(t).joins(l.url, l.admin)
		admins.Go(func() { admin.run("limits", "set", "--where", "agent=a", "--max-"+kind, "7", "--on-limit", "pause") })
	}
	admins.Wait()
	admin := newHome(t).joins(l.url, l.admin)
	limits := func(flags ...string) map[string]any {
		var all struct {
			Rules []struct{ Limits map[string]any }
		}
		admin.json(&all, append([]string{"limits", "set", "--where", "Agent = a"}, flags...)...)
		return all.Rules[0].Limits
	}
	if got := limits("--target-score", "0.5"); len(got) != len(kinds)+2 {
		t.Errorf("the rule has %v", got)
	}
	if got := limits("--target-score", "0", "--on-limit", "stop", "--max-loop", "default"); len(got) != len(kinds)-1 {
		t.Errorf("with three settings taken away, the rule has %v", got)
	}
}

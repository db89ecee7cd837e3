package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// Each of these runs has cost $7.31, and no answer to another key may reveal that.
func TestAnAgentLearnsNothingOfOthersRuns(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(dime), "")
	l := &ledger{runningServer: g.runningServer, agent: g.agent}
	other := l.key("agent", "--name", "other")
	for run, key := range map[string]string{"admins": l.admin, "others": other, "done": l.admin} {
		l.sayAs(key, 200, "runs", `{"id": "`+run+`", "agent": "writer", "estimate_usd": 7.31}`)
		l.sayAs(key, 200, "runs/"+run+"/calls", `{"id": "first", "cost_usd": 7.31}`)
	}
	l.sayAs(l.admin, 200, "runs/done/finish", "")
	l.sayAs(l.admin, 200, "runs/admins/approvals", `{"id": "ask-admins", "reason": "may it spend 7.31"}`)
	l.sayAs(other, 200, "runs/others/approvals", `{"id": "ask-others", "reason": "may it spend 7.31"}`)
	l.write("calls.csv", "id,run,timestamp,model,cost_usd\na,imported,2026-12-01T10:00:00Z,m,7.31\n")
	l.ok("import", l.path("calls.csv"))
	wantStatus(t, "a child", l.send("POST", "/anthropic/v1/messages", other, dimeRequest, "Gasto-Run", "child", "Gasto-Parent-Run", "named"), 200)
	l.sayAs(other, 200, "runs/child/calls", `{"id": "first", "cost_usd": 7.21}`)
	before := l.ok("runs", "--json")

	refused := func(method, path, body string) {
		t.Helper()
		if a := l.send(method, "/api/v1/"+path, l.agent, body); a.status != 404 && a.status != 409 || strings.Contains(a.body, "7.31") {
			t.Errorf("%s %s: %d %s", method, path, a.status, a.body)
		}
	}
	for _, run := range []string{"admins", "others", "done", "imported", "named", "child"} {
		refused(http.MethodGet, "runs/"+run, "")
		refused(http.MethodGet, "approvals/ask-"+run, "")
		refused(http.MethodPost, "runs", `{"id": "`+run+`", "agent": "writer", "estimate_usd": 7.31}`)
		for verb, body := range map[string]string{
			"lease": "", "finish": "", "cancel": "", "rounds": `{"number": 1, "score": 1}`, "state": `{"state": "waiting_approval"}`,
			"approvals": `{"id": "ask-` + run + `", "reason": "may it spend 7.31"}`,
		} {
			refused(http.MethodPost, "runs/"+run+"/"+verb, body)
		}
	}
	refused(http.MethodPost, "runs/imported/calls", `{"id": "x", "cost_usd": 0}`)
	refused(http.MethodPost, "runs/others/tools", `{"id": "x", "name": "grep"}`)
	if after := l.ok("runs", "--json"); after != before {
		t.Errorf("the runs were\n%s\nand are\n%s", before, after)
	}

	// An agent's own run must not become the parent of another key's run.
	l.say(200, "runs", `{"id": "mine", "agent": "writer"}`)
	l.sayAs(l.admin, 200, "approvals/ask-admins/approve", "")
	for _, run := range []string{"admins", "named"} {
		g.message(dimeRequest, "Gasto-Run", run, "Gasto-Parent-Run", "mine")
	}
	l.sayAs(l.admin, 200, "runs/admins/lift", `{"max_cost_usd": 1}`)
	for _, request := range [][3]string{
		{"GET", "runs"}, {"GET", "runs/mine"}, {"GET", "approvals?all=true"}, {"GET", "report?by=run"}, {"POST", "runs/mine/lease"},
		{"POST", "runs/admins/calls", `{"id": "x", "cost_usd": 0}`}, {"POST", "runs/done/tools", `{"id": "x", "name": "grep"}`},
	} {
		if a := l.send(request[0], "/api/v1/"+request[1], l.agent, request[2]); a.status != 200 || amountFromSeven.MatchString(a.body) {
			t.Errorf("%s: %d %s", request[1], a.status, a.body)
		}
	}
	if got := l.say(200, "runs/admins/calls", `{"id": "x", "cost_usd": 0}`); got.GoOn || got.Stop.Limit != "cost" {
		t.Errorf("a guest is not told to stop: %+v", got)
	}
	l.ok("check")
}

var amountFromSeven = regexp.MustCompile(`(":|\$)(7|14)\.\d`)

func TestAnAgentWaitsForTheApprovalOfARunThatItsHeaderNamed(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(dime), "")
	g.ok("limits", "set", "--max-calls", "0", "--on-limit", "pause")
	g.message(dimeRequest, "Gasto-Run", "paused")
	var pending struct{ Approvals []struct{ ID string } }
	g.json(&pending, "approvals")
	path := "/api/v1/approvals/" + pending.Approvals[0].ID
	wantStatus(t, "its own", g.send(http.MethodGet, path, g.agent, ""), 200)
	wantStatus(t, "another's", g.send(http.MethodGet, path, g.key("agent", "--name", "other"), ""), 404)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// ledger is a server with an agent's key. Its accounts must be consistent when the test ends.
type ledger struct {
	*runningServer
	agent string
}

func newLedger(t *testing.T) *ledger {
	t.Parallel()
	l := &ledger{runningServer: newHome(t).serve()}
	l.agent = l.key("agent", "--name", "worker")
	t.Cleanup(func() { l.ok("check") })
	return l
}

// standing is the API's answer about the state of a run.
type standing struct {
	State, Warning string
	GoOn           bool `json:"go_on"`
	Repeat         bool
	Stop           struct{ Limit, Message, Lift, Approval string }
	Estimate       float64 `json:"estimate_usd"`
}

// say posts a request as the agent, and checks the answer's status.
func (l *ledger) say(status int, path, body string) standing {
	l.t.Helper()
	return l.sayAs(l.agent, status, path, body)
}

func (l *ledger) sayAs(key string, status int, path, body string) (s standing) {
	l.t.Helper()
	a := l.send(http.MethodPost, "/api/v1/"+path, key, body)
	wantStatus(l.t, path+" "+body, a, status)
	must(l.t, json.Unmarshal([]byte(a.body), &s))
	return s
}

// spend starts a run, with more members if given, and reports a call of a cost.
func (l *ledger) spend(run, members, usd string) standing {
	l.t.Helper()
	l.say(200, "runs", fmt.Sprintf(`{"id": %q%s}`, run, members))
	return l.say(200, "runs/"+run+"/calls", `{"id": "first", "cost_usd": `+usd+`}`)
}

// balance has amounts as they are written, to show that they are exact.
type balance struct {
	Consumed  json.Number `json:"consumed_usd"`
	Reserved  json.Number `json:"reserved_usd"`
	Available json.Number `json:"available_usd"`
}

func (l *ledger) wantBalance(want balance) {
	l.t.Helper()
	var got balance
	if l.get(&got, "/api/v1/credits", l.admin); got != want {
		l.t.Fatalf("the balance is %+v, want %+v", got, want)
	}
}

func (l *ledger) listed(key, query string) string {
	l.t.Helper()
	var list struct{ Runs []struct{ ID string } }
	l.get(&list, "/api/v1/runs"+query, key)
	var ids []string
	for _, run := range list.Runs {
		ids = append(ids, run.ID)
	}
	return strings.Join(ids, " ")
}

func TestConcurrentStartsNeverOverdrawTheCredits(t *testing.T) {
	l := newLedger(t)
	l.ok("credits", "add", "--usd", "1")
	servers := []*runningServer{l.runningServer, l.serve()} // two processes share the one balance
	statuses := make([]int, 200)
	var starts sync.WaitGroup
	for i := range statuses {
		starts.Go(func() {
			a, _ := servers[i%2].try(http.MethodPost, "/api/v1/runs", l.agent,
				fmt.Sprintf(`{"id": "r%d", "agent": "a", "trigger": "event", "estimate_usd": 0.10}`, i))
			statuses[i] = a.status // zero for no answer
		})
	}
	starts.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	if counts[200] != 10 || counts[402] != 190 || len(strings.Fields(l.listed(l.admin, ""))) != 10 {
		t.Errorf("the statuses are %v and the runs %s, want 10 admitted and 190 refused", counts, l.listed(l.admin, ""))
	}
	l.wantBalance(balance{"0", "1", "0"})
}

func TestARunLeavesOthersTheirReserves(t *testing.T) {
	l := newLedger(t)
	l.ok("credits", "add", "--usd", "1")
	l.say(200, "runs", `{"id": "other", "estimate_usd": 0.7}`)
	if !l.spend("greedy", `, "estimate_usd": 0.1`, "0.2").GoOn {
		t.Error("a run may not spend what is free beyond its estimate")
	}
	if s := l.say(200, "runs/greedy/calls", `{"id": "2", "cost_usd": 0.1}`); s.GoOn || s.State != "running" || !l.say(200, "runs/other/lease", "").GoOn {
		t.Errorf("with only the other's reserve left, the run was told %+v", s)
	}
	if l.say(200, "runs/other/finish", ""); !l.say(200, "runs/greedy/lease", "").GoOn {
		t.Error("the freed reserve does not let the run go on")
	}
}

func TestRetriesChangeNothingAndOtherContentConflicts(t *testing.T) {
	l := newLedger(t)
	for range 2 {
		l.sayAs(l.admin, 200, "credits/top-ups", `{"id": "invoice", "usd": 9999999.000000001}`)
	}
	l.sayAs(l.admin, 409, "credits/top-ups", `{"id": "invoice", "usd": 2}`)
	for _, step := range [][3]string{
		{"runs", `{"id": "p", "project": "shop", "attributes": {"team": "a", "floor": "2"}, "estimate_usd": 1}`, `{"id": "p", "estimate_usd": 2}`},
		{"runs", `{"id": "c", "parent": "p", "estimate_usd": 0.4}`, `{"id": "c", "estimate_usd": 0.4}`},
		{"runs/c/calls", `{"id": "1", "cost_usd": 0.1}`, `{"id": "1", "cost_usd": 0.2}`},
		{"runs/c/tools", `{"id": "1", "name": "ocr", "cost_usd": 0.2}`, `{"id": "1", "name": "ocr"}`},
		{"runs/c/rounds", `{"number": 1, "score": 0.5}`, `{"number": 1, "score": 0.6}`},
		{"runs/c/finish", `{}`, `{"error_code": "late"}`},
	} {
		if l.say(200, step[0], step[1]).Repeat || !l.say(200, step[0], step[1]).Repeat {
			t.Errorf("%s %s is not new the first time and a repeat the second", step[0], step[1])
		}
		l.say(409, step[0], step[2])
	}
	l.wantBalance(balance{"0.3", "0.7", "9999998.000000001"})
	l.say(200, "runs/p/finish", "")
	l.wantBalance(balance{"0.3", "0", "9999998.700000001"})
}

func TestBadRequestsChangeNothing(t *testing.T) {
	l := newLedger(t)
	l.ok("credits", "add", "--usd", "5")
	l.say(200, "runs", `{"id": "r", "estimate_usd": 1}`)
	l.say(200, "runs", `{"id": "below", "parent": "r"}`)
	bad := [][2]string{
		{"runs", `{"id": "x", "parent": "nobody"}`}, {"runs", `{"id": "x", "parent": "x"}`}, {"runs", `{"id": "r", "parent": "below"}`},
		{"runs", `{"id": ""}`}, {"runs", `{"id": "a\u001b"}`}, {"runs", `{"id": "x", "trigger": "whim"}`}, {"runs", `{"id": "x", "estimate": 1}`},
		{"runs", `{"id": "x", "lease_ms": 9223372036854775807}`}, {"runs", `{"id": "x", "limits": {"off": ["gravity"]}}`}, {"runs", `{"id": `}, {"runs", ``},
		{"runs/r/calls", `{"id": "1", "model": "m", "input_tokens": -1}`}, {"runs/r/calls", `{"id": "1", "model": "m", "images": 2000000000}`},
		{"runs/r/calls", `{"id": "1", "model": "m"}`}, {"runs/r/calls", `{"id": "1", "cost_usd": 1, "at": "2999-01-01T00:00:00Z"}`},
		{"runs/nobody/calls", `{"id": "1", "cost_usd": 1}`}, {"runs/r/state", `{"state": "queued"}`}, {"runs/r/state", `{"state": "failed"}`},
		{"runs/r/lift", `{}`}, {"credits/top-ups", `{"usd": 0}`}, {"credits/top-ups", `{"usd": 1, "expires_at": "1970-01-01T00:00:00Z"}`},
	}
	for _, amount := range []string{"-0.01", "1e8", "1e999", "9223372036854775808", `"1"`, "NaN", "1,5", "[1]", "true"} {
		bad = append(bad,
			[2]string{"runs", `{"id": "x", "estimate_usd": ` + amount + `}`},
			[2]string{"runs", `{"id": "x", "limits": {"max_cost_usd": ` + amount + `}}`},
			[2]string{"runs/r/calls", `{"id": "1", "cost_usd": ` + amount + `}`},
			[2]string{"runs/r/tools", `{"id": "1", "name": "t", "cost_usd": ` + amount + `}`},
			[2]string{"credits/top-ups", `{"usd": ` + amount + `}`})
	}
	for _, request := range bad {
		if a := l.send(http.MethodPost, "/api/v1/"+request[0], l.admin, request[1]); a.status/100 != 4 || !strings.Contains(a.body, `"detail"`) {
			t.Errorf("%s: status %d, %s", request, a.status, a.body)
		}
	}
	l.wantBalance(balance{"0", "1", "4"})
	if runs := l.listed(l.admin, "?state=running"); len(strings.Fields(l.listed(l.admin, ""))) != 2 || len(strings.Fields(runs)) != 2 {
		t.Errorf("the running runs are %s", runs)
	}
}

func TestAnAgentKeyKeepsToItsOwnRuns(t *testing.T) {
	l := newLedger(t)
	other := l.key("agent", "--name", "other")
	if runs := l.listed(other, ""); runs != "" {
		t.Errorf("a new key lists %s", runs)
	}
	l.spend("secret-1", "", "0.1")
	l.say(200, "runs/secret-1/approvals", `{"id": "ask", "reason": "secret"}`)
	l.sayAs(other, 200, "runs", `{"id": "own"}`)
	if mine, theirs := l.listed(l.agent, ""), l.listed(other, ""); mine != "secret-1" || theirs != "own" {
		t.Errorf("the keys list %q and %q", mine, theirs)
	}
	wantStatus(t, "its own run", l.send(http.MethodGet, "/api/v1/runs/secret-1", l.agent, ""), 200)
	for _, key := range []string{other, l.key("admin", "--workspace", "acme")} {
		for _, path := range []string{"runs/secret-1", "runs/s", "approvals/ask"} {
			wantStatus(t, path, l.send(http.MethodGet, "/api/v1/"+path, key, ""), 404)
		}
		if body := l.send(http.MethodGet, "/api/v1/approvals", key, "").body; strings.Contains(body, "secret") {
			t.Errorf("another key lists %s", body)
		}
		l.sayAs(key, 404, "runs/secret-1/cancel", "")
		l.sayAs(key, 400, "runs", `{"id": "child", "parent": "secret-1"}`)
	}
	l.say(403, "approvals/ask/approve", "")
	l.say(403, "runs/secret-1/lift", `{"max_cost_usd": 9}`)
	if s := l.say(409, "runs/secret-1/state", `{"state": "running"}`); s.Stop.Approval != "ask" {
		t.Errorf("a run that waits was told %+v", s)
	}
}

func TestAnEndedLeaseFreesItsReserveWithNoServer(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.ok("credits", "add", "--usd", "1")
	h.ok("runs", "start", "dead", "--estimate", "1", "--lease", "1ms")
	eventually(t, "the lease ends", func() bool { return strings.Contains(h.ok("runs", "dead"), "lease_expired") })
	h.ok("runs", "start", "next", "--estimate", "1")
	if o := h.run("runs", "start", "third", "--estimate", "0.5"); o.status != 4 || !strings.Contains(o.stderr, "gasto credits add --usd 1") {
		t.Errorf("a start that cannot be paid for gave %+v", o)
	}
	h.ok("check")
}

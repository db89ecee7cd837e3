package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

const anasEmail = "ana@example.com"

// requestEvent is Claude Code's telemetry of a call that a transcript's call(id) logs.
func requestEvent(session, id, email string, at time.Time) string {
	var attributes []string
	for name, value := range map[string]string{
		"event.name": "api_request", "session.id": session, "request_id": "req_" + id, "user.email": email,
		"model": "claude-sonnet-4-6", "input_tokens": "10000", "output_tokens": "1000",
	} {
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, name, value))
	}
	return fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","body":{"stringValue":"claude_code.api_request"},"attributes":[%s]}]}]}]}`,
		at.UnixNano(), strings.Join(attributes, ","))
}

func (h *home) wantUnits(want map[string]float64) {
	h.t.Helper()
	got := h.by("user")
	if len(got) != len(want) {
		h.t.Fatalf("the users are %+v, want %v", got, want)
	}
	for user, units := range want {
		wantUSD(h.t, user+"'s cost", got[user].Cost, units*unitUSD)
	}
	h.ok("check")
}

func TestAPersonalKeyPushesWhatASharedKeyReported(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	shared, own := s.key("agent"), s.key("agent", "--label", "user="+anasEmail)
	s.export(shared, requestEvent("s", "a", anasEmail, morning))
	session := newTranscript("s", morning).call("a").call("b")
	if o := newHome(t).save(session).joins(s.url, s.key("agent", "--label", "user=ben")).run("push"); o.status != 0 {
		t.Fatalf("a copy of the session: %+v", o)
	}
	newHome(t).save(newTranscript("s", morning).call("a").exit(morning, 3)).joins(s.url, own).wantPushed(1, 0)
	s.wantUnits(map[string]float64{anasEmail: 3, "ben": 1})
}

func TestASharedKeysUsersGoByTheirEmail(t *testing.T) {
	t.Parallel()
	for name, telemetryFirst := range map[string]bool{"telemetry first": true, "push first": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, start := newHome(t).serve(), time.Now()
			s.ok("budgets", "set", "hers", "--limit", "0.15", "--per", "month", "--where", "user="+anasEmail)
			key, session := s.key("agent"), newTranscript("s", start).prompt("go").call("a")
			laptop := newHome(t).save(session).joins(s.url, key)
			if telemetryFirst {
				s.export(key, requestEvent("s", "a", anasEmail, start))
			}
			laptop.wantGoOn("PreToolUse")
			s.export(key, requestEvent("s", "a", anasEmail, start))
			laptop.save(session.call("b").call("c").call("d")).wantStop("hers")
			laptop.save(session.exit(start, 6)).ok("push")
			s.wantUnits(map[string]float64{anasEmail: 6})

			// What she spent before the roll-out is labelled only with her login name.
			laptop.save(newTranscript("old", start.AddDate(0, 0, -20)).call("old")).ok("push")
			s.ok("doctor", "--team")
		})
	}
}

func TestOneUsersKeyCannotChangeAnothersBill(t *testing.T) {
	t.Parallel()
	s, start := newHome(t).serve(), time.Now()
	s.ok("budgets", "set", "people", "--limit", "0.20", "--per", "month", "--each", "user")
	ana, ben := s.key("agent", "--label", "user=ana", "--label", "team=shop"), s.key("agent", "--label", "user=ben")
	session := newTranscript("s", start).prompt("go").call("a")
	hers := newHome(t).save(session.exit(start, 3)).joins(s.url, ana)

	s.export(ana, requestEvent("s", "a", "", start))
	s.export(ben, requestEvent("s", "x", "ana", start))
	hers.wantPushed(1, 0)
	s.export(ben, requestEvent("s", "y", "ana", start))
	s.wantUnits(map[string]float64{"ana": 3, "ben": 2})
	wantUSD(t, "her team's cost", s.by("team")["shop"].Cost, 3*unitUSD)

	// He continues from a copy of her log, under his own budget.
	his := newHome(t).save(session.prompt("on").call("b").exit(start, 4)).joins(s.url, ben)
	his.ok("push")
	his.wantGoOn("PreToolUse")
	his.save(session.prompt("on").call("c").call("d")).wantStop("ben")
	hers.wantGoOn("PreToolUse")
	his.ok("push", "--all")
	s.wantUnits(map[string]float64{"ana": 3, "ben": 5})

	// What he reports under her request's id is billed to him.
	s.export(ben, strings.Replace(requestEvent("other", "a", "", start), "10000", "25000", 1))
	s.wantUnits(map[string]float64{"ana": 3, "ben": 7})
}

func TestAPushCannotWrapTheSums(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	var lines strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&lines, `{"sighting":{"source":4,"key":"k%d","run":{"id":"own"},"at":%d,"billed_usd":10000000}}`+"\n", i, morning.UnixMilli())
	}
	a := s.send(http.MethodPost, "/api/v1/push", s.key("agent"), packed(t, lines.String()), "Content-Type", "application/gzip")
	wantStatus(t, "ten billion dollars", a, http.StatusBadRequest)
	wantText(t, a.body, "the most that gasto counts")
	wantUSD(t, "the bill", s.total().Cost, 0)
}

func TestOneUsersKeyCannotSpendInAnothersSessionThroughTheGateway(t *testing.T) {
	t.Parallel()
	g, start := newGateway(t, always(scripted.Script{Usage: spend.Usage{Input: 10_000, Output: 1000}, Text: "ok"}), ""), time.Now()
	g.ok("limits", "set", "--max-cost", "0.17")
	hers := newHome(t).save(newTranscript("s", start).call("a").exit(start, 3)).joins(g.url, g.key("agent", "--label", "user=ana", "--label", "team=shop"))
	hers.ok("push")
	g.agent = g.key("agent", "--label", "user=ben")
	request := `{"model":"claude-sonnet-4-6","max_tokens":1000,"messages":[{"role":"user","content":"hi"}]}`
	wantStatus(t, "his call", g.message(request, "X-Claude-Code-Session-Id", "s", "User-Agent", "claude-cli/2.1.358 (external, cli)"), http.StatusOK)
	g.wantUnits(map[string]float64{"ana": 3, "ben": 1})
	wantUSD(t, "her team's cost", g.by("team")["shop"].Cost, 3*unitUSD)
	hers.wantGoOn("PreToolUse")
}

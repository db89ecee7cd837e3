package merge

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

func TestTelemetryUndoesNothingThatALogKnows(t *testing.T) {
	key := spend.RunKey{Client: spend.ClaudeCode, Scope: "session", ID: "agent"}
	parent := spend.RunKey{Client: spend.ClaudeCode, Scope: "session", ID: "parent"}
	logged := spend.Run{RunKey: key, Parent: parent, Trigger: spend.Delegation, Born: 1000, Started: 1000, Labels: spend.Labels{spend.Agent: "reviewer"}}
	running, failed := logged, logged
	running.State, running.Ended = spend.Running, 2000
	failed.State, failed.ErrorCode, failed.Ended = spend.Failed, "overloaded", 3000
	reports := []spend.Run{
		running, failed,
		{RunKey: key, Parent: spend.RunKey{Client: spend.ClaudeCode, ID: "session"}, Labels: spend.Labels{spend.Agent: maskedAgent}, HiddenKnown: true},
		{RunKey: key, Started: 9000, Ended: 9000},
	}
	want := failed
	want.HiddenKnown = true

	rapid.Check(t, func(t *rapid.T) {
		run := spend.Run{RunKey: key}
		for _, report := range rapid.Permutation(reports).Draw(t, "order") {
			run = Run(run, report)
		}
		if run != want {
			t.Fatalf("got %+v, want %+v", run, want)
		}
	})
}

func TestASessionHasOnePayer(t *testing.T) {
	log := spend.Run{RunKey: sessionKey("s"), Born: 1000, Labels: spend.Labels{spend.User: "root", spend.Project: "src"}}
	telemetry := spend.Run{RunKey: log.RunKey, Labels: spend.Labels{spend.User: "ana", spend.Project: "shop", spend.Attributes: "team=pay"}}
	named := spend.Labels{spend.User: "ana", spend.Project: "shop", spend.Attributes: "login=root&team=pay"}
	session := Run(log, telemetry)
	for name, run := range map[string]spend.Run{
		"the log first": session, "the telemetry first": Run(telemetry, log), "the log read again": Run(session, log),
	} {
		if run.Labels != named || LoginName(&run) != "root" {
			t.Errorf("%s: got %q with the login %q, want %q", name, run.Labels, LoginName(&run), named)
		}
	}

	subagent := log
	subagent.RunKey = spend.RunKey{Client: spend.ClaudeCode, Scope: "s", ID: "agent"}
	withOwnUser := spend.Run{RunKey: subagent.RunKey, Labels: spend.Labels{spend.User: "ben", spend.Attributes: "team=web"}}
	program := spend.Run{RunKey: spend.RunKey{ID: "program"}}
	for name, c := range map[string]struct {
		child, parent spend.Run
		want          spend.Labels
	}{
		"a subagent":                   {subagent, session, named},
		"before telemetry has come":    {subagent, log, log.Labels},
		"a subagent with its own user": {withOwnUser, session, spend.Labels{spend.User: "ben", spend.Attributes: "login=root&team=web"}},
		"another program's run":        {program, session, spend.Labels{}},
	} {
		if got := InheritPayer(&c.child, &c.parent); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

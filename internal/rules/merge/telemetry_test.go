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

func TestTelemetryKeepsTheRegionThatALogLeavesOut(t *testing.T) {
	const regional = "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
	call := resolve([]spend.Sighting{
		{Source: spend.Logs, Labels: spend.Labels{spend.Model: "claude-sonnet-4-5-20250929"}},
		{Source: spend.Telemetry, Labels: spend.Labels{spend.Model: regional, spend.Agent: maskedAgent}},
	})
	if want := (spend.Labels{spend.Model: regional}); call.Labels != want {
		t.Errorf("got %q, want %q", call.Labels, want)
	}
}

package merge

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestARoutedCallIsOnTheModelThatAnswered(t *testing.T) {
	logged := spend.Sighting{Source: spend.Logs, Labels: spend.Labels{spend.Model: "gpt-5"}}
	served := spend.Sighting{Source: spend.Gateway, Labels: spend.Labels{spend.Model: "gpt-5-mini", spend.Policy: "routed"}}
	if call := resolve([]spend.Sighting{logged, served}); call.Labels != served.Labels || !resembles(&logged, &served) {
		t.Errorf("got %q, want %q, as one call", call.Labels, served.Labels)
	}
}

func TestARoutedCallIsNotHiddenSpendOnTheModelThatWasAskedFor(t *testing.T) {
	const asked, answered = "claude-opus-4-6", "claude-haiku-4-5"
	session := spend.Run{RunKey: spend.RunKey{Client: spend.ClaudeCode, ID: "s"}}
	routed := resolve([]spend.Sighting{{
		Source: spend.Gateway, Run: session.RunKey, Session: "s", At: 10,
		Labels: spend.Labels{spend.Model: answered, spend.Policy: "routed"}, Usage: spend.Usage{Input: 1000},
	}})
	total := spend.Snapshot{Run: session.RunKey, At: 20, Models: map[string]spend.Usage{asked: {Input: 1000}, answered: {Input: 30}}}

	hidden := NewFamily([]spend.Run{session}, []spend.Snapshot{total}, []*spend.Call{&routed}).Remainders()
	if len(hidden) != 1 || hidden[0].Labels[spend.Model] != answered || hidden[0].Usage != (spend.Usage{Input: 30}) {
		t.Errorf("got %+v, want only the 30 tokens of the client's own side call", hidden)
	}
}

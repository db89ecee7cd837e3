package loop

import (
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MinJudgedRounds is well beyond the few rounds in which a critic helps.
	MinJudgedRounds = 20
	// machinePace is the longest that a program leaves between two answers.
	machinePace = 2 * time.Minute
	// contrast is how much longer a draft is than a verdict on it.
	contrast = 2
)

// Turn is a call whose answer used no tool.
type Turn struct {
	At spend.Instant `json:"at"`
	// Role stands for the model, the agent and the task.
	Role spend.Hash `json:"role,string"`
	// Prompt is the hash of the newest message, if it is known.
	Prompt       spend.Hash `json:"prompt,string"`
	OutputTokens int64      `json:"output_tokens"`
}

// TurnOf describes a call whose answer used no tool.
func TurnOf(s *spend.Sighting) Turn {
	turn := Turn{At: s.At, Role: 1, OutputTokens: s.Usage.Output}
	for _, dim := range [...]spend.Dim{spend.Model, spend.Agent, spend.Task} {
		turn.Role = mix(turn.Role, s.Labels[dim])
	}
	if inputs := s.Shape.Inputs; len(inputs) > 0 {
		turn.Prompt = inputs[len(inputs)-1].Hash
	}
	return turn
}

// Turn takes the run's next call, if its answer used no tool. A person's message
// does not end the suspicion, as programs write in the user's role too; a pause does.
func (d *Detector) Turn(turn Turn) Verdict {
	last, before := &d.Turns[0], &d.Turns[1]
	switch {
	case d.Alternated == 0 || turn.At.Sub(last.At) > machinePace:
		d.Alternated = 1
	case d.Alternated == 1 || turn.alternates(last, before):
		d.Alternated++
	default:
		d.Alternated = 2
	}
	d.Turns = [2]Turn{turn, *last}
	if d.Alternated < 2*MinJudgedRounds {
		return Verdict{}
	}
	return Verdict{Judging, 2, d.Alternated}
}

// alternates reports whether t takes the part that the turn before last took.
func (t *Turn) alternates(last, before *Turn) bool {
	if t.Role != before.Role {
		return false
	}
	longer := func(a, b *Turn) bool { return a.OutputTokens > contrast*b.OutputTokens }
	return t.Role != last.Role ||
		t.Prompt != 0 && t.Prompt == before.Prompt ||
		longer(t, last) && longer(before, last) || longer(last, t) && longer(last, before)
}

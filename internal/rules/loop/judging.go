package loop

import (
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MinJudgedRounds is how many rounds of a writer and a critic count as a loop. A critic helps for only a few.
	MinJudgedRounds = 20
	// maxAutomatedPause is the longest time that a program is expected to leave between two answers.
	maxAutomatedPause = 2 * time.Minute
	// minLengthRatio is how many times longer a draft is than the critic's answer to it.
	minLengthRatio = 2
)

// Turn is a call whose answer used no tool.
type Turn struct {
	At spend.Instant `json:"at"`
	// Role is a hash of the model, the agent and the task.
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

// Turn takes the run's next call, if its answer used no tool. A pause resets the count of alternating turns. A
// person's message does not, because programs also write messages in the user's role.
func (d *Detector) Turn(turn Turn) Repetition {
	last, before := &d.Turns[0], &d.Turns[1]
	switch {
	case d.Alternated == 0 || turn.At.Sub(last.At) > maxAutomatedPause:
		d.Alternated = 1
	case d.Alternated == 1 || turn.alternates(last, before):
		d.Alternated++
	default:
		d.Alternated = 2
	}
	d.Turns = [2]Turn{turn, *last}
	if d.Alternated < 2*MinJudgedRounds {
		return Repetition{}
	}
	return Repetition{Judging, 2, d.Alternated}
}

// alternates reports whether t has the same part, writer or critic, as the turn before the last.
func (t *Turn) alternates(last, before *Turn) bool {
	if t.Role != before.Role {
		return false
	}
	longer := func(a, b *Turn) bool { return a.OutputTokens > minLengthRatio*b.OutputTokens }
	return t.Role != last.Role ||
		t.Prompt != 0 && t.Prompt == before.Prompt ||
		longer(t, last) && longer(before, last) || longer(last, t) && longer(last, before)
}

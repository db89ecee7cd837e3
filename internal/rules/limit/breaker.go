package limit

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxAsked bounds the tool uses that wait for their results.
const maxAsked = 32

// Breaker follows a live run's steps. Its zero value is ready.
type Breaker struct {
	Detector loop.Detector
	Asked    []spend.ToolUse `json:",omitempty"`
	// Verdict is the repetition that the run is in now, if any.
	Verdict loop.Verdict
}

// Hear takes what a call is about to read, and reports whether a person spoke.
// A result that was heard before is not heard again, as when a call is retried.
func (b *Breaker) Hear(inputs []spend.Input) (personSpoke bool) {
	for i := range inputs {
		input := &inputs[i]
		asked := slices.IndexFunc(b.Asked, func(use spend.ToolUse) bool { return use.ID == input.Use })
		switch {
		case input.Author == spend.Person:
			personSpoke = true
		case input.Author == spend.Tool && asked >= 0:
			b.Verdict = b.Detector.Step(loop.StepOf(&b.Asked[asked], input))
			b.Asked = slices.Delete(b.Asked, asked, asked+1)
		}
	}
	if personSpoke {
		b.Interrupt()
	}
	return personSpoke
}

// Interrupt starts again: what repeats after a person's word was asked for.
func (b *Breaker) Interrupt() {
	b.Detector.Interrupt()
	b.Verdict = loop.Verdict{}
}

// Answer takes what a call answered, and reports whether the run now looks like
// a writer and its critic going round.
func (b *Breaker) Answer(call *spend.Sighting) (judging bool) {
	if len(call.Shape.Uses) == 0 {
		return b.Detector.Turn(loop.TurnOf(call)).Kind == loop.Judging
	}
	b.Asked = append(b.Asked, call.Shape.Uses...)
	b.Asked = b.Asked[max(len(b.Asked)-maxAsked, 0):]
	return false
}

// Rounds returns how often the run has repeated a cycle of the same actions and
// results. Waiting for something is no cycle.
func (b *Breaker) Rounds() int64 {
	if b.Verdict.Kind != loop.Cycle {
		return 0
	}
	return int64(b.Verdict.Rounds())
}

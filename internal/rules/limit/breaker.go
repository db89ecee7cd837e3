package limit

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxPendingUses bounds the tool uses that are waiting for their results.
const maxPendingUses = 32

// Breaker follows a live run's steps, to find a loop while the run can still be stopped. Its zero value is ready to
// use. It is stored as JSON under these field names.
type Breaker struct {
	Detector loop.Detector
	// Asked has the tool uses that are waiting for their results.
	Asked []spend.ToolUse `json:",omitempty"`
	// Verdict is the repetition that the run is in now, if any.
	Verdict loop.Repetition
}

// ObserveInputs takes the new inputs of a call that is about to be made, and reports whether
// one is a person's message. A tool's result counts only once, even if a retried call sends it
// again.
func (b *Breaker) ObserveInputs(inputs []spend.Input) (personSpoke bool) {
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

// Interrupt starts counting again after a person's message, because the person may have asked for a repeat.
func (b *Breaker) Interrupt() {
	b.Detector.Interrupt()
	b.Verdict = loop.Repetition{}
}

// ObserveAnswer takes a call's answer, and reports whether the run now looks like a loop between a writer and a critic.
func (b *Breaker) ObserveAnswer(call *spend.Sighting) (judging bool) {
	if len(call.Shape.Uses) == 0 {
		return b.Detector.Turn(loop.TurnOf(call)).Kind == loop.Judging
	}
	b.Asked = append(b.Asked, call.Shape.Uses...)
	b.Asked = b.Asked[max(len(b.Asked)-maxPendingUses, 0):]
	return false
}

// Rounds returns how often the run has repeated a cycle of the same actions and results. Polling does not count.
func (b *Breaker) Rounds() int64 {
	if b.Verdict.Kind != loop.Cycle {
		return 0
	}
	return int64(b.Verdict.Rounds())
}

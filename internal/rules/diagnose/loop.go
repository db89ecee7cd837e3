package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// roundsAllowed is the first try, and the one that shows that nothing changed.
	roundsAllowed = 2
	// judgedRoundsAllowed is as many as a critic is likely to improve a draft in.
	judgedRoundsAllowed = 5

	judgingName = "generate and judge"
)

// repetition is a stretch of a run that went round.
type repetition struct {
	loop.Verdict
	// calls has the index of the call that took each step.
	calls []int
	tools string
}

// findRepetitions feeds the run to the detector that also stops live runs.
func (e *Examiner) findRepetitions() []repetition {
	var found []repetition
	var detector loop.Detector
	// keep notes a verdict on the latest of the steps taken by calls.
	keep := func(v loop.Verdict, calls []int) *repetition {
		if v.Kind == "" {
			return nil
		}
		r := repetition{Verdict: v, calls: calls[len(calls)-v.Steps:]}
		if n := len(found) - 1; n >= 0 && found[n].Kind == v.Kind && found[n].calls[0] >= r.calls[0] {
			r.tools, found = found[n].tools, found[:n] // the same one, a step longer
		}
		found = append(found, r)
		return &found[len(found)-1]
	}

	stepCalls := make([]int, 0, len(e.steps))
	names := make([]string, 0, len(e.steps))
	var turnCalls []int
	steps := e.steps
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if !c.Aside && slices.ContainsFunc(c.Shape.Inputs, func(in spend.Input) bool { return in.Author == spend.Person }) {
			detector.Interrupt()
		}
		// Where the source tells of no tools, a coding agent used them all the same.
		if c.Turn && len(c.Shape.Uses) == 0 && (e.run.Shaped || !e.subject.codingClient()) {
			turnCalls = append(turnCalls, i)
			keep(detector.Turn(loop.TurnOf(&c.Sighting)), turnCalls)
		}
		for ; len(steps) > 0 && steps[0].Call == i; steps = steps[1:] {
			step := steps[0]
			if step.Result == nil {
				step.Result = presumedResult(step, e.steps[:len(e.steps)-len(steps)])
			}
			if step.Result != nil {
				stepCalls = append(stepCalls, i)
				names = append(names, step.Name)
				if r := keep(detector.Step(loop.StepOf(step.ToolUse, step.Result)), stepCalls); r != nil && r.tools == "" {
					r.tools = strings.Join(slices.Compact(slices.Sorted(slices.Values(names[len(names)-r.Period:]))), ", ")
				}
			}
		}
	}
	return found
}

// presumedResult stands in for a result that no call carried, as at the end of a
// run. Asking again was paid for, whatever came of it.
func presumedResult(step spend.Step, before []spend.Step) *spend.Input {
	for _, earlier := range slices.Backward(before[max(len(before)-loop.MaxPeriod, 0):]) {
		if earlier.Result != nil && earlier.Name == step.Name && earlier.Arguments.Hash == step.Arguments.Hash {
			result := *earlier.Result
			result.At += step.At - earlier.At
			return &result
		}
	}
	return nil
}

// dropRounds drops the calls of a repetition that come after its first rounds,
// and counts them under name.
func (e *Examiner) dropRounds(cause *Cause, plan *replay.Plan, r *repetition, rounds int, name string) {
	lastAllowed := r.calls[rounds*r.Period-1]
	for _, i := range r.calls[rounds*r.Period:] {
		// A call that asked for several tools at once may have done real work too.
		if edit := e.edit(plan, i); i != lastAllowed && !edit.Drop && r.holdsAll(i, len(e.run.Calls[i].Shape.Uses)) {
			edit.Drop = true
			edit.Wait = r.Kind == loop.Polling
			if e.counted(i) {
				cause.Count++
				cause.Details.add(Detail{Name: name, Count: 1, Cost: e.run.Calls[i].Cost})
			}
		}
	}
}

// holdsAll reports whether the repetition has as many of a call's steps as it took.
func (r *repetition) holdsAll(call, steps int) bool {
	first, _ := slices.BinarySearch(r.calls, call)
	end, _ := slices.BinarySearch(r.calls, call+1)
	return end-first >= steps
}

// findLoops drops the rounds that showed nothing new. Count is their calls.
func findLoops(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	for _, r := range e.repetitions {
		switch r.Kind {
		case loop.Cycle:
			e.dropRounds(&cause, &plan, &r, roundsAllowed, r.tools)
			e.mark(Loop, r.calls[0], int64(r.Steps), func() string {
				return fmt.Sprintf("a cycle of %s (%s) begins, and comes round %d times with the same results", several(r.Period, "step"), r.tools, r.Rounds())
			})
		case loop.Judging:
			cause.Estimated = true
			e.dropRounds(&cause, &plan, &r, judgedRoundsAllowed, judgingName)
			e.mark(Loop, r.calls[0], int64(r.Steps), func() string {
				return fmt.Sprintf("%d rounds without tools begin, which alternate like a writer and its judge", r.Rounds())
			})
		case loop.Polling:
		}
	}
	if cause.Count == 0 {
		return nil, plan
	}
	return &cause, plan
}

func describeLoops(f *Finding, cases []runCause, _ []*Profile) {
	calls, _ := totals(cases)
	f.Assumptions = fmt.Sprintf("A cycle stops after %d rounds, and a generate-and-judge cycle after %d. "+
		"The later rounds are not made, nor carried in the context.", roundsAllowed, judgedRoundsAllowed)
	if f.Details[0].Name == judgingName {
		f.Summary = fmt.Sprintf("%s in %s look like a generate-and-judge cycle that ran for dozens of rounds.", several(calls, "call"), several(len(cases), "run"))
		f.Cure = fmt.Sprintf("Cap the cycle at %d rounds, keep the best draft, and stop sooner when the verdict no longer improves.", judgedRoundsAllowed)
		return
	}
	f.Summary = fmt.Sprintf("%s in %s repeated the same steps and got the same results.", several(calls, "call"), several(len(cases), "run"))
	const advice = "to stop and report when a step gives the same result twice"
	f.Cure = cures{
		claudeCode: "Tell it in CLAUDE.md " + advice + ", and give unattended runs --max-turns.",
		codex:      "Tell it in AGENTS.md " + advice + ".",
		geminiCLI:  "Tell it in GEMINI.md " + advice + ", and leave its loop detection on.",
		author:     "Make the agent compare each step with the last few, and tell it " + advice + ". Cap the steps of a run.",
	}.fitting(cases)
}

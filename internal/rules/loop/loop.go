// Package loop detects an agent that repeats itself. The same rule is used to diagnose a finished run and to stop a
// live one. Start reading at [Detector.Step].
package loop

import (
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MaxPeriod is the most steps in a cycle that is looked for.
	MaxPeriod = 5
	// MinRounds is how often a cycle must repeat. Three equal steps in a row do occur in useful work, as retries of
	// something flaky.
	MinRounds = 4

	// maxPollPeriod allows one wait and two checks. A longer cycle with one wait in it is not polling.
	maxPollPeriod = 3
	// A step that succeeds after blockingStep or longer was waiting for something, whatever its tool is called.
	blockingStep = 30 * time.Second
	// minBackoff is the shortest wait that counts as backing off. Batch work has shorter pauses.
	minBackoff = 10 * time.Second
)

// Kind is a kind of repetition.
type Kind string

// The kinds. The zero Kind means that there is no repetition.
const (
	// Cycle is the same steps with the same results.
	Cycle Kind = "cycle"
	// Polling is the same steps around a wait. It is expensive, but the agent is not stuck.
	Polling Kind = "polling"
	// Judging is calls without tools that alternate like a writer and its critic.
	// Without their text it can only be suspected.
	Judging Kind = "judging"
)

// Repetition describes the repetition that ends at the latest step.
type Repetition struct {
	Kind Kind `json:"kind,omitempty"`
	// Period is the steps in one round, and Steps all those in the repetition.
	Period int `json:"period,omitempty"`
	Steps  int `json:"steps,omitempty"`
}

// Rounds returns how many times the cycle was completed.
func (v Repetition) Rounds() int { return v.Steps / max(v.Period, 1) }

// Step is a tool use with its result.
type Step struct {
	// Action is a hash of the tool's name and its arguments.
	Action spend.Hash    `json:"action,string"`
	Result spend.Hash    `json:"result,string"`
	Took   time.Duration `json:"took,omitempty"`
	Waits  bool          `json:"waits,omitempty"`
	Failed bool          `json:"failed,omitempty"`
}

// StepOf joins a tool use to its result.
func StepOf(use *spend.ToolUse, result *spend.Input) Step {
	step := Step{Action: mix(use.Arguments.Hash, use.Name), Result: result.Hash, Waits: use.Waits, Failed: result.Failed}
	if use.At != 0 && result.At > use.At {
		step.Took = result.At.Sub(use.At)
	}
	return step
}

// mix adds text to a hash, as FNV does.
func mix(hash spend.Hash, text string) spend.Hash {
	for i := range len(text) {
		hash = (hash ^ spend.Hash(text[i])) * 0x100000001b3
	}
	return hash
}

// sameAction reports whether s does what an earlier step did. Waits that back off have different arguments, so they
// are recognised by their equal results.
func (s *Step) sameAction(earlier *Step) bool {
	return s.Action == earlier.Action ||
		s.Waits && earlier.Waits && s.Result == earlier.Result && min(s.Took, earlier.Took) >= minBackoff
}

// Detector follows one run. Its zero value is ready to use, its size is fixed, and it can be stored as JSON.
type Detector struct {
	// Recent has the latest steps, the newest first, and Seen how many are set.
	Recent [MaxPeriod]Step `json:"recent"`
	Seen   int             `json:"seen"`
	// Asked[p-1] counts the latest steps in a row that have the same action as the step p places before them.
	// Answered[p-1] counts those that also have the same result.
	Asked    [MaxPeriod]int `json:"asked"`
	Answered [MaxPeriod]int `json:"answered"`

	// Turns has the latest two calls without tools, the newest first, and
	// Alternated counts those in a row that look like a writer and its critic.
	Turns      [2]Turn `json:"turns"`
	Alternated int     `json:"alternated"`
}

// Interrupt starts counting steps again after a person's message, because the person may have asked for a repeat.
func (d *Detector) Interrupt() { *d = Detector{Turns: d.Turns, Alternated: d.Alternated} }

// Step takes the run's next tool use, once its result is known.
func (d *Detector) Step(step Step) Repetition {
	for i := range d.Seen {
		earlier := &d.Recent[i]
		d.Asked[i] = streak(d.Asked[i], step.sameAction(earlier))
		d.Answered[i] = streak(d.Answered[i], step.Action == earlier.Action && step.Result == earlier.Result)
	}
	copy(d.Recent[1:], d.Recent[:])
	d.Recent[0] = step
	d.Seen = min(d.Seen+1, MaxPeriod)
	d.Alternated = 0

	waits, blocks := 0, 0
	for i := range d.Seen {
		period := i + 1
		s := &d.Recent[i]
		if s.Waits {
			waits++
		} else if !s.Failed && s.Took >= blockingStep {
			blocks++
		}
		asked := d.Asked[i] + period
		answered := d.Answered[i] + period
		switch {
		case asked >= MinRounds*period && waits*maxPollPeriod >= period:
			return Repetition{Polling, period, asked}
		case answered >= MinRounds*period && blocks*2 >= period:
			return Repetition{Polling, period, answered}
		case answered >= MinRounds*period:
			return Repetition{Cycle, period, answered}
		}
	}
	return Repetition{}
}

func streak(count int, continues bool) int {
	if continues {
		return count + 1
	}
	return 0
}

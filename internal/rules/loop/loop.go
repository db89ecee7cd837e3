// Package loop tells when an agent is going round in circles. It is one rule,
// whether a finished run is examined or a live one is about to be stopped.
package loop

import (
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// MaxPeriod is the most steps in a cycle that is looked for.
	MaxPeriod = 5
	// MinRounds is how often a cycle must come round. Three equal steps in a row
	// do occur in sound work, as a retry of something flaky.
	MinRounds = 4

	// maxPollPeriod allows a wait and two looks. A longer cycle with one pause in
	// it is work.
	maxPollPeriod = 3
	// A step that succeeds after blockingStep waited for something, whatever its
	// tool is called. A pause of realPause is more than a breather in batch work.
	blockingStep = 30 * time.Second
	realPause    = 10 * time.Second
)

// Kind is a way of going round.
type Kind string

// The kinds. The zero Kind is sound work.
const (
	// Cycle is the same steps with the same results.
	Cycle Kind = "cycle"
	// Polling is the same steps around a wait. It is dear, but it is no fault.
	Polling Kind = "polling"
	// Judging is calls without tools that alternate like a writer and its critic.
	// Without their text it can only be suspected.
	Judging Kind = "judging"
)

// Verdict describes the repetition that ends at the latest step.
type Verdict struct {
	Kind Kind `json:"kind,omitempty"`
	// Period is the steps in one round, and Steps all those in the repetition.
	Period int `json:"period,omitempty"`
	Steps  int `json:"steps,omitempty"`
}

// Rounds returns how many times the cycle was completed.
func (v Verdict) Rounds() int { return v.Steps / max(v.Period, 1) }

// Step is a tool use with its result.
type Step struct {
	// Action stands for the tool and its arguments.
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

// mix folds text into a hash, in the manner of FNV.
func mix(hash spend.Hash, text string) spend.Hash {
	for i := range len(text) {
		hash = (hash ^ spend.Hash(text[i])) * 0x100000001b3
	}
	return hash
}

// asksAgain reports whether s does what earlier did. Waits that back off differ
// in their arguments, and are known by their unchanged answer.
func (s *Step) asksAgain(earlier *Step) bool {
	return s.Action == earlier.Action ||
		s.Waits && earlier.Waits && s.Result == earlier.Result && min(s.Took, earlier.Took) >= realPause
}

// Detector follows one run. Its zero value is ready, its size is fixed, and it
// survives a trip through JSON.
type Detector struct {
	// Recent has the latest steps, the newest first, and Seen how many are set.
	Recent [MaxPeriod]Step `json:"recent"`
	Seen   int             `json:"seen"`
	// Asked[p-1] counts the latest steps that asked what the step p before them
	// did, and Answered[p-1] those that also got the same result.
	Asked    [MaxPeriod]int `json:"asked"`
	Answered [MaxPeriod]int `json:"answered"`

	// Turns has the latest two calls without tools, the newest first, and
	// Alternated counts those in a row that look like a writer and its critic.
	Turns      [2]Turn `json:"turns"`
	Alternated int     `json:"alternated"`
}

// Interrupt notes a person's message: what repeats after it was asked for.
func (d *Detector) Interrupt() { *d = Detector{Turns: d.Turns, Alternated: d.Alternated} }

// Step takes the run's next tool use, once its result is known.
func (d *Detector) Step(step Step) Verdict {
	for i := range d.Seen {
		earlier := &d.Recent[i]
		d.Asked[i] = streak(d.Asked[i], step.asksAgain(earlier))
		d.Answered[i] = streak(d.Answered[i], step.Action == earlier.Action && step.Result == earlier.Result)
	}
	copy(d.Recent[1:], d.Recent[:])
	d.Recent[0], d.Seen, d.Alternated = step, min(d.Seen+1, MaxPeriod), 0

	waits, blocks := 0, 0
	for i := range d.Seen {
		period, s := i+1, &d.Recent[i]
		if s.Waits {
			waits++
		} else if !s.Failed && s.Took >= blockingStep {
			blocks++
		}
		asked := d.Asked[i] + period
		answered := d.Answered[i] + period
		switch {
		case asked >= MinRounds*period && waits*maxPollPeriod >= period:
			return Verdict{Polling, period, asked}
		case answered >= MinRounds*period && blocks*2 >= period:
			return Verdict{Polling, period, answered}
		case answered >= MinRounds*period:
			return Verdict{Cycle, period, answered}
		}
	}
	return Verdict{}
}

func streak(count int, goesOn bool) int {
	if goesOn {
		return count + 1
	}
	return 0
}

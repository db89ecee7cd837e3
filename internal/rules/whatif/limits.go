package whatif

import (
	"cmp"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Stop is a run that a limit would have stopped.
type Stop struct {
	Run   string     `json:"run"`
	Agent string     `json:"agent"`
	Limit limit.Kind `json:"limit"`
	At    time.Time  `json:"at"`
	// Calls is how many calls would not have been made, and Saved is what they would have cost.
	Calls int64       `json:"calls"`
	Saved spend.Money `json:"usd"`
}

// limitChecker applies the proposed limits to the calls of one tree of runs. A run
// that it stops stays stopped.
type limitChecker struct {
	limits *limit.Policy
	runs   map[*Run]*runState
	stops  []*Stop
}

// runState is a run's limits and how much of them it has used.
type runState struct {
	// max has the run's own limits, and those that it inherits.
	max map[limit.Kind]int64
	// used includes the cost and the calls of the run's descendants.
	used    map[limit.Kind]int64
	depth   int64
	began   spend.Instant
	breaker limit.Breaker
	stop    *Stop
	// callLabels has the labels of its latest call, but only those that the limit rules test.
	callLabels spend.Labels
}

// inherited are the limits that also apply to each descendant of the run that has them.
var inherited = []limit.Kind{limit.MaxDepth, limit.MaxContext, limit.MaxLoop}

func (l *limitChecker) stateOf(run *Run) *runState {
	if state := l.runs[run]; state != nil {
		return state
	}
	state := &runState{used: map[limit.Kind]int64{}, began: run.Started}
	l.runs[run] = state
	if run.Parent != nil {
		state.depth = l.stateOf(run.Parent).depth + 1
	}
	l.setLimits(run, state)
	return state
}

func (l *limitChecker) setLimits(run *Run, state *runState) {
	labels := state.callLabels.Inherit(&run.Labels)
	state.max = l.limits.For(&labels).With(limit.Limits{}).Max
	if run.Parent == nil {
		return
	}
	parent := l.stateOf(run.Parent)
	for _, kind := range inherited {
		if _, hasOwn := state.max[kind]; !hasOwn && parent.max[kind] > 0 {
			state.max[kind] = parent.max[kind]
		}
	}
}

// admit returns the stop that prevents a call. If there is none, it counts the call and returns nil.
func (l *limitChecker) admit(c *replayedCall) *Stop {
	if len(l.limits.Rules) == 0 {
		return nil
	}
	own := l.stateOf(c.run)
	if labels := l.limits.CallLabels(&c.Labels); labels != own.callLabels {
		own.callLabels = labels
		l.setLimits(c.run, own)
	}
	attended := false // a person's message in a chat resets the count of unattended calls
	if !c.IsSideCall() {
		hasMessage := own.breaker.ObserveInputs(c.Shape.Inputs)
		own.breaker.ObserveAnswer(&c.Sighting)
		attended = hasMessage && c.run.Parent == nil && cmp.Or(c.run.Trigger, spend.Chat) == spend.Chat
	}
	if c.Kind == spend.Single {
		own.used[limit.MaxContext] = c.Prompt
		// Count the round that is beginning, so that a loop stops right after its last allowed round.
		rounds := own.breaker.Rounds()
		own.used[limit.MaxLoop] = rounds + min(rounds, 1)
	}
	own.used[limit.MaxDepth] = own.depth

	calls := c.Totals().Calls
	added := map[limit.Kind]int64{limit.MaxCost: int64(c.Outcome.Cost), limit.MaxCalls: calls, limit.MaxUnattended: calls}
	for run := c.run; run != nil; run = run.Parent {
		state := l.stateOf(run)
		state.began = cmp.Or(state.began, c.At)
		if attended {
			state.used[limit.MaxUnattended] = 0
		}
		state.used[limit.MaxDuration] = c.At.Sub(state.began).Milliseconds()
		for _, kind := range limit.Kinds {
			allowed, isSet := state.max[kind]
			if isSet && state.stop == nil && state.used[kind]+added[kind] > allowed {
				state.stop = &Stop{Run: strings.Clone(run.ID), Agent: run.Labels[spend.Agent], Limit: kind, At: c.At.Time()}
				l.stops = append(l.stops, state.stop)
			}
		}
		if state.stop != nil {
			return state.stop
		}
	}
	for run := c.run; run != nil; run = run.Parent {
		for kind, amount := range added {
			l.stateOf(run).used[kind] += amount
		}
	}
	return nil
}

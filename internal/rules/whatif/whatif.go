// Package whatif works out what a history would have cost under policies and
// limits that were not in force.
package whatif

import (
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Proposal is what is tried.
type Proposal struct {
	Policies policy.Set
	Limits   limit.Policy
	// Throttled is the share of requests that the first model refuses. A refusal
	// is not billed, and so leaves no trace in a history.
	Throttled float64
}

// Run is a run with all its calls, in order of time.
type Run struct {
	*spend.Run
	// Parent is nil for a root.
	Parent *Run
	Fork   *replay.Fork
	Calls  []*spend.Call
	// Counts tells the calls whose dollars count, and is nil if all do.
	Counts func(*spend.Call) bool
}

// Forecast is a bill before and after.
type Forecast struct {
	Before spend.Money `json:"before_usd"`
	After  spend.Money `json:"after_usd"`
	// Shadows is a part of After, and Stopped is what the limits keep out of it.
	Shadows spend.Money `json:"shadow_usd"`
	Stopped spend.Money `json:"stopped_usd"`

	Calls         int64  `json:"calls"`
	ChangedCalls  int64  `json:"changed_calls"`
	UnpricedCalls int64  `json:"unpriced_calls"`
	Stops         []Stop `json:"stopped_runs"`
}

// Forecaster takes a history, one tree of runs after another.
type Forecaster struct {
	Forecast
	proposal *Proposal
	book     *price.Book
	run      replay.Run
	shadowed map[shadowDay]spend.Money
}

type shadowDay struct {
	rule *policy.Shadow
	day  spend.Instant
}

// New returns a forecaster that has seen nothing.
func New(proposal *Proposal, book *price.Book) *Forecaster {
	return &Forecaster{Forecast: Forecast{Stops: []Stop{}}, proposal: proposal, book: book, shadowed: map[shadowDay]spend.Money{}}
}

// step is a call as it would have been.
type step struct {
	*spend.Call
	run *Run
	replay.Outcome
	// shadow is the rule for its shadow call, of which shadowCost is the expected cost.
	shadow     *policy.Shadow
	shadowCost spend.Money
}

// Add takes the runs that share a root.
func (f *Forecaster) Add(tree []*Run) {
	var steps []step
	for _, run := range tree {
		steps = f.replay(steps, run)
	}
	slices.SortStableFunc(steps, func(a, b step) int { return int(a.At - b.At) })
	guard := guard{limits: &f.proposal.Limits, runs: map[*Run]*progress{}}
	for i := range steps {
		s := &steps[i]
		stop := guard.admit(s)
		if s.run.Counts != nil && !s.run.Counts(s.Call) {
			continue
		}
		totals := s.Totals()
		f.Before = f.Before + s.Call.Cost
		f.Calls = f.Calls + totals.Calls
		f.UnpricedCalls = f.UnpricedCalls + totals.UnpricedCalls
		if stop != nil {
			f.Stopped = f.Stopped + s.Outcome.Cost
			stop.Saved = stop.Saved + s.Outcome.Cost
			stop.Calls = stop.Calls + totals.Calls
			continue
		}
		f.After += s.Outcome.Cost
		if s.Outcome.Cost != s.Call.Cost {
			f.ChangedCalls += totals.Calls
		}
		if s.shadow != nil {
			day := shadowDay{s.shadow, s.At.Truncate(24 * time.Hour)}
			cost := min(s.shadowCost, s.shadow.DailyBudget-f.shadowed[day])
			f.shadowed[day], f.Shadows, f.After = f.shadowed[day]+cost, f.Shadows+cost, f.After+cost
		}
	}
	for _, stop := range guard.stops {
		if stop.Calls > 0 || stop.Saved > 0 {
			f.Stops = append(f.Stops, *stop)
		}
	}
}

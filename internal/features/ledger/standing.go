package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Standing is the answer to what a caller says of a run.
type Standing struct {
	ID    string      `json:"id"`
	State spend.State `json:"state"`
	// GoOn says that the run may spend more. If it may not, Stop says why.
	GoOn bool           `json:"go_on"`
	Stop *limit.Refusal `json:"stop"`
	// Warning is for a run that may go on, but is near its last round.
	Warning string `json:"warning,omitempty"`
	// Repeat says that the same had been said before, and changed nothing now.
	Repeat bool `json:"repeat"`

	// Withheld says that the run is not the caller's own, and its figures are left out.
	Withheld bool `json:"withheld,omitempty"`

	Cost     spend.Money `json:"cost_usd" required:"false"`
	TreeCost spend.Money `json:"tree_cost_usd" required:"false"`
	// Unpriced counts the calls that are missing from Cost, and that no cap holds.
	Unpriced   int64        `json:"unpriced_calls" required:"false"`
	Estimate   *spend.Money `json:"estimate_usd" required:"false"`
	Reserve    spend.Money  `json:"reserve_usd" required:"false"`
	LeaseUntil time.Time    `json:"lease_until,omitzero"`
}

// MarshalJSON leaves out the figures that are withheld, since they are not zero.
func (s Standing) MarshalJSON() ([]byte, error) {
	if s.Withheld {
		return json.Marshal(map[string]any{"id": s.ID, "state": s.State, "go_on": s.GoOn, "stop": s.Stop, "repeat": s.Repeat, "withheld": true})
	}
	type plain Standing
	return json.Marshal(plain(s))
}

// withhold keeps of an answer only whether the run may go on.
func (s *Standing) withhold() {
	stop := s.Stop
	if stop != nil && stop.Limit != limit.OverBudget && stop.Limit != limit.NoCredits && stop.Limit != limit.NoPrice {
		stop = &limit.Refusal{
			Limit: stop.Limit, Name: stop.Name, Busy: stop.Busy,
			Message: fmt.Sprintf("Run %s may not go on; whoever started it can see why.", stop.Name),
		}
	}
	*s = Standing{ID: s.ID, State: s.State, GoOn: s.GoOn, Stop: stop, Repeat: s.Repeat, Withheld: true}
}

// describe completes an answer. It keeps a reason to stop that is there already.
func (p *posting) describe(run *store.Run, s *Standing) {
	if s.Stop == nil {
		o, _ := p.ahead(run, 0)
		s.Stop = o.Refusal
	}
	control := p.control(run)
	s.ID = run.ID
	s.State = run.StateAt(p.Now)
	s.GoOn = s.Stop == nil
	s.Cost = run.Totals.Cost
	s.Unpriced = run.Totals.UnpricedCalls
	s.Reserve = control.Reserve
	s.TreeCost = p.tree(run).Cost
	if control.EstimatedBy != "" {
		s.Estimate = new(control.Estimate)
	}
	if control.LeaseUntil != 0 {
		s.LeaseUntil = control.LeaseUntil.Time()
	}
}

// ahead returns what stands in the way of a run's next call, and whether the
// run has passed that limit already. It changes nothing.
func (p *posting) ahead(run *store.Run, promptTokens int64) (o obstacle, passed bool) {
	line := p.Lineage(run)
	if refusal := p.barred(line); refusal != nil {
		return obstacle{Refusal: refusal}, false
	}
	c := course{promptTokens: promptTokens, loopRounds: p.control(run).Breaker.Rounds(), unattended: p.control(line[len(line)-1]).Unattended}
	ceilings := p.ceilings(&run.Labels, line)
	funded := slices.ContainsFunc(line, func(run *store.Run) bool { return p.control(run).Reserve > 0 })
	for ; c.calls <= 1; c.calls++ {
		// A run that has used up its reserve must leave the others theirs.
		caps := slices.Clone(ceilings)
		for i := range caps {
			caps[i].Strict = false
			caps[i].Held, caps[i].Overdrawn = 0, 0
			if funded || c.calls == 0 {
				caps[i].Reserved = 0
			}
		}
		least := spend.Money(c.calls)
		_, short := p.fit(caps, limit.Cost{Worst: least, Expected: least})
		o = cmp.Or(p.overLimit(line, c), short)
		if o.Refusal != nil {
			return o, c.calls == 0
		}
	}
	capped := slices.ContainsFunc(ceilings, func(c ceiling) bool { return c.Limit < boundless })
	if model := p.control(run).UnpricedModel; capped && model != "" && run.Totals.UnpricedCalls > 0 {
		o.Refusal = limit.PriceRefusal(model)
	}
	return o, false
}

// overBudgetFor returns the budget that is used up for a run's calls with these
// labels. It may cover what only a call has, such as its model.
func (p *posting) overBudgetFor(run *store.Run, call *spend.Labels) *limit.Refusal {
	if len(p.Policy.Budgets) == 0 {
		return nil
	}
	next := *run
	next.Labels = call.Within(&run.Labels)
	if o, _ := p.ahead(&next, 0); o.Refusal != nil && o.Limit == limit.OverBudget {
		return o.Refusal
	}
	return nil
}

// verdict says whether a declared run may go on. A limit that it has passed
// stops it. One that it has only reached stops it once it asks for more, so
// that a run which used just what it was allowed can still succeed.
func (p *posting) verdict(run *store.Run, promptTokens int64, asks bool) *limit.Refusal {
	o, passed := p.ahead(run, promptTokens)
	if passed || asks {
		return p.stop(o)
	}
	return o.Refusal
}

// Obstacles returns, for each run, why it may not go on, or nil. It only reads.
func (r Runs) Obstacles(ctx context.Context, workspace string, runs ...spend.RunKey) ([]*limit.Refusal, error) {
	refusals := make([]*limit.Refusal, len(runs))
	return refusals, r.ledger.db.Read(ctx, func(tx *store.Tx) error {
		p := r.ledger.begin(tx, workspace, nil)
		for i, key := range runs {
			if run := p.FindRun(key); run != nil {
				o, _ := p.ahead(run, 0)
				refusals[i] = o.Refusal
			}
		}
		return p.Err
	})
}

// onRun makes a change to the run that a caller names, and completes the answer.
func (r Runs) onRun(ctx context.Context, key *access.Key, id string, standing *Standing, change func(*posting, *store.Run) error) error {
	return r.ledger.post(ctx, key.Workspace, func(p *posting) error {
		run := p.findDeclared(id)
		if run == nil || !p.mayTouch(key, run) {
			return unknownRun(id)
		}
		err := p.answer(run, standing, change)
		if !p.owns(key, run) {
			standing.withhold()
		}
		return err
	})
}

// onKnownRun is onRun for the workspace's owner, who may name any client's run.
func (r Runs) onKnownRun(ctx context.Context, workspace string, key spend.RunKey, standing *Standing, change func(*posting, *store.Run) error) error {
	return r.ledger.post(ctx, workspace, func(p *posting) error {
		run := p.FindRun(key)
		if run == nil {
			return unknownRun(key.ID)
		}
		return p.answer(run, standing, change)
	})
}

func (p *posting) answer(run *store.Run, standing *Standing, change func(*posting, *store.Run) error) error {
	*standing = Standing{}
	err := change(p, run)
	if err == nil {
		p.describe(run, standing)
	}
	return err
}

package ledger

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// place holds a request's worst case under every cap that applies, or under none.
func (p *posting) place(r *Request, line []*store.Run, hold *store.Hold) obstacle {
	cost, priced := p.cost(r)
	cost.Overdue = r.overdue
	loans := p.borrow(line, cost.Worst)
	ceilings := p.ceilings(p.expectedLabels(&r.Call.Labels), line)
	caps, o := p.fit(ceilings, cost)
	if !priced && !r.AllowUnpriced && slices.ContainsFunc(ceilings, func(c ceiling) bool { return c.Limit < boundless }) {
		o = obstacle{Refusal: limit.PriceRefusal(r.Call.Labels[spend.Model])}
		if provider := r.Call.Labels[spend.Provider]; r.MayBeFree {
			o.Message += " If all of this provider's models are free: `" + limit.Command(spend.DefaultWorkspace, "prices discount", "100", "--provider", provider) + "`."
		}
	}
	if o.Refusal != nil {
		p.giveBack(loans, boundless)
		return o
	}

	// If the gateway dies now, this is what is booked.
	guess := r.Call
	guess.Quality = spend.Guessed
	guess.Shape = spend.Shape{}
	guess.Usage.Output = cmp.Or(r.GuessedOutput, guess.Usage.Output)
	hold.Sightings = []spend.Sighting{guess}
	hold.Amount, hold.Expected = cost.Worst, cost.Expected
	hold.Caps, hold.Overdraws = caps, overdrawn(ceilings, cost)
	hold.Loans = loans
	p.claim(hold, 1)
	p.Tx.SaveHold(hold)
	return o
}

// settle puts what was billed on disk in the place of a hold, where it goes on
// counting against its caps until it is booked. If the hold no longer stands,
// it was booked as an estimate, which this corrects.
func (p *posting) settle(hold store.Hold, standing *store.Hold, billed []spend.Sighting, possible *spend.Usage) {
	if standing != nil {
		hold.Caps = standing.Caps
		p.claim(&hold, -1)
	} else if hold.Caps, hold.Loans = nil, nil; billed == nil {
		billed = []spend.Sighting{hold.Sightings[0]}
		billed[0].Usage = spend.Usage{}
		billed[0].Quality = spend.Final
	}
	if len(billed) > 0 && billed[0].Quality != spend.Guessed {
		p.noteAnswer(&hold.Sightings[0].Labels, &billed[0].Labels)
	}
	var cost, lent spend.Money
	for i := range billed {
		billed[i].Revision = 1
		amount, _ := p.Book.Price(&billed[i])
		cost += amount
	}
	// What was borrowed is spoken for until it has been given back.
	for _, loan := range hold.Loans {
		lent += loan.Amount
	}
	if len(billed) > 0 && billed[0].Quality != spend.Final {
		cost = max(cost, hold.Amount)
		hold.Possible = cost
		if possible != nil {
			hold.Possible = min(p.costWith(billed[0], *possible), cost)
		}
	}
	hold.Amount = max(cost, lent)
	hold.Overdraws = nil
	hold.Sightings, hold.Settled = billed, true
	if hold.Caps != nil && len(billed) > 0 && p.Policy.UsesModel() {
		p.refile(&hold, p.labelsOf(&billed[0])) // another model may have answered than was expected
	}
	p.claim(&hold, 1)
	p.Tx.SaveHold(&hold)

	if len(billed) == 0 || alone(&billed[0]) || (&spend.Call{Sighting: billed[0]}).Side() {
		return
	}
	if run := p.FindRun(billed[0].Run); run != nil {
		p.alive(p.Lineage(run))
		if p.edit(run).Breaker.Answer(&billed[0]) {
			p.suspect(run)
		}
	}
}

// costWith prices a call as if it had other usage.
func (p *posting) costWith(s spend.Sighting, usage spend.Usage) spend.Money {
	s.Usage = usage
	cost, basis := p.Book.Price(&s)
	if basis == spend.Unpriced {
		return standInCost(usage) / 10
	}
	return cost
}

// bookHolds turns holds into calls.
func (p *posting) bookHolds(holds []*store.Hold) error {
	batch := spend.Batch{Sightings: make([]*spend.Sighting, 0, len(holds)), Runs: make([]spend.Run, 0, len(holds))}
	for _, hold := range holds {
		p.claim(hold, -1)
		p.giveBack(hold.Loans, boundless)
		p.expectUnconfirmed(hold)
		for i := range hold.Sightings {
			batch.Sightings = append(batch.Sightings, &hold.Sightings[i])
		}
		if len(hold.Sightings) > 0 && alone(&hold.Sightings[0]) {
			batch.Runs = append(batch.Runs, runOfItsOwn(&hold.Sightings[0], hold.Trigger))
		}
	}
	_, err := p.Record(batch)
	return err
}

// alone reports whether a call named no run.
func alone(s *spend.Sighting) bool { return s.Run.ID == s.Key }

func runOfItsOwn(s *spend.Sighting, trigger spend.Trigger) spend.Run {
	run := spend.Run{RunKey: s.Run, Trigger: trigger, State: spend.Succeeded, Started: s.At - spend.Instant(s.DurationMillis), Ended: s.At, HiddenKnown: true}
	if s.Failed || s.Quality == spend.Guessed && s.Revision == 0 {
		run.State, run.ErrorCode = spend.Failed, "interrupted"
	}
	for _, d := range [...]spend.Dim{spend.Client, spend.Agent, spend.Project, spend.User, spend.Task, spend.Attributes} {
		run.Labels[d] = s.Labels[d]
	}
	return run
}

package meter

import (
	"cmp"
	"context"
	"math/big"

	"github.com/gasto-dev/gasto/internal/rules/credit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// TopUp is credits that were bought or given.
type TopUp struct {
	// ID, if there is one, makes a retry safe.
	ID      string
	Amount  spend.Money
	Expires spend.Instant // zero for never
}

// AddCredits grants a top-up, and turns credits on if they are off.
func (m *Meter) AddCredits(ctx context.Context, workspace string, t TopUp) (repeat bool, err error) {
	if err := cmp.Or(checkID("a top-up", cmp.Or(t.ID, "none")), checkAmount("a top-up", &t.Amount)); err != nil {
		return false, err
	}
	err = m.post(ctx, workspace, func(p *posting) error {
		earlier, err := p.tx.TopUp(workspace, t.ID)
		credits := p.openCredits()
		repeat = earlier.Number != 0
		switch {
		case err != nil || repeat && earlier.Amount == t.Amount && earlier.Expires == t.Expires:
			return err
		case repeat:
			return wrong(ErrConflict, "top-up %q was made with another amount or expiry; give this one another id", t.ID)
		case t.Amount == 0:
			return wrong(ErrInvalid, "a top-up must be more than $0")
		case t.Expires != 0 && t.Expires <= p.now:
			return wrong(ErrInvalid, "the top-up would have expired already; give a time in the future, or none")
		case credits.Granted+t.Amount > maxSum:
			return wrong(ErrInvalid, "a workspace can be granted %s in all", maxSum)
		}
		credits.TopUp(p.now, t.ID, t.Amount, t.Expires)
		return nil
	})
	return repeat, err
}

// SetPlan changes the plan of monthly grants, and turns credits on if they are off.
func (m *Meter) SetPlan(ctx context.Context, workspace string, change func(*credit.Plan) error) error {
	return m.post(ctx, workspace, func(p *posting) error {
		credits := p.openCredits()
		plan := credits.Plan
		if err := change(&plan); err != nil {
			return invalid(err)
		}
		if err := cmp.Or(invalid(plan.Check()), checkAmount("the monthly grant", &plan.Monthly)); err != nil {
			return err
		}
		credits.SetPlan(p.now, plan)
		return nil
	})
}

func (l *ledger) openCredits() *credit.Account {
	l.settingsChanged = true
	if l.Credits == nil {
		l.Credits = credit.Open(l.now)
	}
	return l.Credits
}

// advanceCredits makes the grants and expiries that are due.
func (l *ledger) advanceCredits() {
	if l.Credits != nil && l.Credits.Due() != 0 && l.Credits.Due() <= l.now {
		l.Credits.Advance(l.now)
		l.settingsChanged = true
	}
}

// charge is a cost of a run's, and the part of it that credits pay.
type charge struct {
	runRowID       int64
	cost, credited spend.Money
	adjusts        bool
}

// chargeFor returns what a call now stands at, given what it stood at before.
// A correction is charged at the prices of the first charge, so that no more is
// ever given back than was taken.
//
// History that a source brings from before credits were on is left out. A
// caller cannot make history by dating its own call.
func (l *ledger) chargeFor(runRowID int64, call *spend.Call, before charge) charge {
	c := charge{runRowID: runRowID, cost: call.Cost}
	switch {
	case l.Credits == nil || call.At < l.Credits.Since && call.Sources()&(spend.Gateway|spend.API) == 0:
	case before.credited == before.cost:
		c.credited = call.Cost
	case before.cost == 0: // it has become free since, so there is no proportion to keep
		c.credited = cmp.Or(call.Cost, before.credited)
	default:
		share := new(big.Int).Mul(big.NewInt(int64(before.credited)), big.NewInt(int64(call.Cost)))
		c.credited = spend.Money(share.Quo(share, big.NewInt(int64(before.cost))).Int64())
	}
	return c
}

// charges are differences between what calls cost and what they cost before.
type charges []charge

func (all charges) add(before, after charge) charges {
	change := charge{cmp.Or(after.runRowID, before.runRowID), after.cost - before.cost, after.credited - before.credited, before.runRowID != 0}
	n := len(all)
	switch {
	case change.cost == 0 && change.credited == 0:
	case n > 0 && all[n-1].runRowID == change.runRowID && all[n-1].adjusts == change.adjusts:
		all[n-1].cost += change.cost
		all[n-1].credited += change.credited
	default:
		all = append(all, change)
	}
	return all
}

// charge turns reserves into spend, and consumes credits.
func (l *ledger) charge(all charges) {
	for _, c := range all {
		run := l.run(c.runRowID)
		if run == nil {
			continue
		}
		if c.cost > 0 && l.account(store.CreditsCap.Reserved()).amount > 0 {
			l.borrow(l.lineage(run), c.cost) // never to be given back
		}
		if c.credited != 0 {
			kind := credit.Charged
			if c.adjusts {
				kind = credit.Adjusted
			}
			l.advanceCredits()
			l.Credits.Charge(l.now, kind, c.credited, run.ID)
		}
	}
}

package ledger

import (
	"cmp"
	"math/big"

	"github.com/gasto-dev/gasto/internal/rules/credit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// advanceCredits makes the grants and expiries that are due.
func (a *accounts) advanceCredits() {
	if a.Credits != nil && a.Credits.Due() != 0 && a.Credits.Due() <= a.Now {
		a.Credits.Advance(a.Now)
		a.settingsChanged = true
	}
}

// charge is a cost in a run, and the part of it that credits pay. adjusts marks a correction.
type charge struct {
	runRowID       int64
	cost, credited spend.Money
	adjusts        bool
}

// chargeFor returns a call's charge, given its charge before it changed.
// A correction is charged at the prices of the first charge, so that no more is
// ever given back than was taken.
//
// Calls from before credits were turned on are not charged, unless they came through the
// gateway or the API. So a caller cannot avoid a charge by backdating its call.
func (a *accounts) chargeFor(runRowID int64, call *spend.Call, before charge) charge {
	c := charge{runRowID: runRowID, cost: call.Cost}
	switch {
	case a.Credits == nil || call.At < a.Credits.Since && call.Sources()&(spend.Gateway|spend.API) == 0:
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
	change := charge{
		runRowID: cmp.Or(after.runRowID, before.runRowID),
		cost:     after.cost - before.cost,
		credited: after.credited - before.credited,
		adjusts:  before.runRowID != 0,
	}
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
func (a *accounts) charge(all charges) {
	for _, c := range all {
		run := a.Run(c.runRowID)
		if run == nil {
			continue
		}
		if c.cost > 0 && a.account(store.CreditsCap.Reserved()).amount > 0 {
			a.borrow(a.Lineage(run), c.cost) // never to be given back
		}
		if c.credited != 0 {
			kind := credit.Charged
			if c.adjusts {
				kind = credit.Adjusted
			}
			a.advanceCredits()
			a.Credits.Charge(a.Now, kind, c.credited, run.ID)
		}
	}
}

// SuspendCredits leaves the credits out of the changes until resume is called.
func (a *accounts) SuspendCredits() (resume func()) {
	credits := a.Credits
	a.Credits = nil
	return func() { a.Credits = credits }
}

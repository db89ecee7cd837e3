package credit

import (
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// shortestPeriod keeps a change of the plan's day or zone from making a period
// of a few hours, which would get a whole month's grant.
const shortestPeriod = 14 * 24 * time.Hour

// Account is a workspace's credits. A method that changes it first calls Advance with the time that it is given.
type Account struct {
	Plan Plan
	// Since is when credits were turned on. Older calls are not charged.
	Since spend.Instant
	// Renews is the end of the period that had the last monthly grant, or zero.
	Renews spend.Instant
	Balance

	// Unsaved has the new entries that have not been stored yet.
	Unsaved []Entry `json:"-"`
}

// Open turns credits on.
func Open(now spend.Instant) *Account { return &Account{Plan: defaultPlan(), Since: now} }

func (a *Account) post(e Entry) {
	e.Number = a.Entries + 1
	a.Apply(e)
	a.Unsaved = append(a.Unsaved, e)
}

// Due returns the time of the next expiry or monthly grant, or zero if there is none.
func (a *Account) Due() spend.Instant {
	if len(a.Grants) == 0 {
		return a.Renews
	}
	return spend.Earliest(a.Renews, a.Grants[0].Expires)
}

// Advance makes the entries for all expiries, rollovers and monthly grants up to now. Each is dated when it was due.
func (a *Account) Advance(now spend.Instant) {
	for at := a.Due(); at != 0 && at <= now; at = a.Due() {
		var unused spend.Money
		for len(a.Grants) > 0 && a.Grants[0].Expires == at {
			g := a.Grants[0]
			if g.Origin == Monthly {
				unused += g.Left
			}
			a.post(Entry{At: at, Kind: Expired, Amount: g.Left, Grant: g.ID, Origin: g.Origin})
		}
		if at == a.Renews {
			a.renew(at, a.Plan.periodEnd(at.Add(shortestPeriod)), min(unused, a.Plan.RolloverCap))
		}
	}
}

// renew starts a period. It grants the rollover first so that it is used first, because it cannot roll over again.
func (a *Account) renew(at, end spend.Instant, rollover spend.Money) {
	a.Renews = end
	a.grant(Entry{At: at, Origin: Rollover, Amount: rollover, Expires: a.Renews})
	a.grant(Entry{At: at, Origin: Monthly, Amount: a.Plan.Monthly, Expires: a.Renews})
	if a.Plan.Monthly == 0 {
		a.Renews = 0
	}
}

func (a *Account) grant(e Entry) {
	if e.Amount == 0 {
		return
	}
	e.Kind = Granted
	e.Grant = a.Entries + 1
	a.post(e)
	if repaid := min(a.Owed, e.Amount); repaid > 0 {
		a.post(Entry{At: e.At, Kind: Repaid, Amount: repaid, Grant: e.Grant, Origin: e.Origin})
	}
}

// SetPlan changes the plan from the next period on. If the account had no monthly grant, it gets one at once.
func (a *Account) SetPlan(now spend.Instant, plan Plan) {
	a.Advance(now)
	a.Plan = plan
	if a.Renews == 0 {
		a.renew(now, plan.periodEnd(now), 0)
	}
}

// TopUp adds credits. expires is a time after now, or zero for credits that never expire.
func (a *Account) TopUp(now spend.Instant, id string, amount spend.Money, expires spend.Instant) {
	a.Advance(now)
	a.grant(Entry{At: now, Origin: TopUp, Amount: amount, Expires: expires, Reference: id})
}

// Charge uses credits, in entries of the kind Charged or Adjusted. What the grants cannot pay is owed, since the
// provider has already billed it. A negative amount is a refund.
func (a *Account) Charge(now spend.Instant, kind Kind, amount spend.Money, run string) {
	a.Advance(now)
	take := func(part spend.Money, from Grant) {
		if part != 0 {
			a.post(Entry{At: now, Kind: kind, Amount: part, Grant: from.ID, Origin: from.Origin, Reference: run})
			amount -= part
		}
	}
	if amount > 0 {
		for _, g := range a.Grants {
			take(min(amount, g.Left), g)
		}
		take(amount, Grant{})
		return
	}

	amount = max(amount, -a.Consumed)
	take(max(amount, -a.Owed), Grant{})
	for _, g := range slices.Backward(a.Grants) {
		take(max(amount, g.Left-g.Amount), g)
	}
	// The rest was paid by grants that have since expired, so its refund expires at once.
	if expired := -amount; expired > 0 {
		take(amount, Grant{})
		a.post(Entry{At: now, Kind: Expired, Amount: expired, Reference: run})
	}
}

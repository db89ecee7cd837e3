package credit

import (
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// shortestPeriod keeps a change of the plan's day or zone from making a period
// of a few hours, which would get a whole month's grant.
const shortestPeriod = 14 * 24 * time.Hour

// Account is a workspace's credits. Every method first catches up with its now.
type Account struct {
	Plan Plan
	// Since is when credits were turned on. Older calls are not charged.
	Since spend.Instant
	// Renews is the end of the period that had the last monthly grant, or zero.
	Renews spend.Instant
	Balance

	// Fresh has the entries that were made and are yet to be stored.
	Fresh []Entry `json:"-"`
}

// Open turns credits on.
func Open(now spend.Instant) *Account { return &Account{Plan: DefaultPlan(), Since: now} }

func (a *Account) post(e Entry) {
	e.Number = a.Entries + 1
	a.Apply(e)
	a.Fresh = append(a.Fresh, e)
}

// Due returns the next moment at which time alone changes the account, or zero.
func (a *Account) Due() spend.Instant {
	if len(a.Grants) == 0 {
		return a.Renews
	}
	return spend.Earliest(a.Renews, a.Grants[0].Expires)
}

// Advance makes the expiries, rollovers and monthly grants up to now, each at
// its own time, however long ago that was.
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
			a.renew(at, a.Plan.PeriodEnd(at.Add(shortestPeriod)), min(unused, a.Plan.RolloverCap))
		}
	}
}

// renew grants the rollover first, so that it burns first: it cannot roll again.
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
	e.Kind, e.Grant = Granted, a.Entries+1
	a.post(e)
	if repaid := min(a.Owed, e.Amount); repaid > 0 {
		a.post(Entry{At: e.At, Kind: Repaid, Amount: repaid, Grant: e.Grant, Origin: e.Origin})
	}
}

// SetPlan follows a new plan from the next period on. A first monthly grant
// is made at once.
func (a *Account) SetPlan(now spend.Instant, plan Plan) {
	a.Advance(now)
	a.Plan = plan
	if a.Renews == 0 {
		a.renew(now, plan.PeriodEnd(now), 0)
	}
}

// TopUp adds credits, which expire at a time after now, or never if it is zero.
func (a *Account) TopUp(now spend.Instant, id string, amount spend.Money, expires spend.Instant) {
	a.Advance(now)
	a.grant(Entry{At: now, Origin: TopUp, Amount: amount, Expires: expires, Reference: id})
}

// Charge consumes credits, of the kind Charged or Adjusted. What the grants
// cannot pay is owed, since the provider has billed it. A negative amount
// gives back.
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
	// The rest was paid by grants that have expired since, and expires with them.
	if lapsed := -amount; lapsed > 0 {
		take(amount, Grant{})
		a.post(Entry{At: now, Kind: Expired, Amount: lapsed, Reference: run})
	}
}

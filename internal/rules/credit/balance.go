// Package credit has the rules for a workspace's credits: what is granted, which grant pays, and what expires. A
// [Balance] changes only through an [Entry], so replaying the entries gives the same balance. Start reading at
// [Account], whose methods make the entries.
package credit

import (
	"cmp"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Origin is where a grant came from.
type Origin string

// The origins.
const (
	Monthly  Origin = "monthly"
	Rollover Origin = "rollover"
	TopUp    Origin = "top_up"
)

// Kind is what an entry does.
type Kind string

// The kinds.
const (
	// Granted adds a grant.
	Granted Kind = "grant"
	// Charged takes from a grant. With no grant, it adds to what is owed.
	Charged Kind = "charge"
	// Adjusted is a charge that corrects an earlier one. It may be negative.
	Adjusted Kind = "adjustment"
	// Repaid pays what was owed out of a new grant.
	Repaid Kind = "repayment"
	// Expired removes what is left of a grant.
	Expired Kind = "expiry"
)

// Entry is one line of the credit ledger. Entries are only ever appended.
type Entry struct {
	Number int64 // from 1, without gaps
	At     spend.Instant
	Kind   Kind
	Amount spend.Money
	// Grant is the Number of the entry that made the grant, or zero.
	Grant   int64
	Origin  Origin
	Expires spend.Instant // of a new grant; zero for never
	// Reference is the run that was charged, or the id of a top-up.
	Reference string
}

// Grant is credits that were given and have not expired.
type Grant struct {
	ID           int64
	Origin       Origin
	Amount, Left spend.Money
	Expires      spend.Instant
}

// burnOrder is the order in which grants are used: the soonest to expire first, and then the oldest.
func burnOrder(a, b Grant) int {
	expiry := func(g Grant) spend.Instant { return cmp.Or(g.Expires, math.MaxInt64) }
	return cmp.Or(cmp.Compare(expiry(a), expiry(b)), cmp.Compare(a.ID, b.ID))
}

// Balance is the result of all entries so far.
type Balance struct {
	Entries                    int64
	Granted, Consumed, Expired spend.Money
	// Owed is the part of Consumed that no grant has paid yet.
	Owed   spend.Money
	Grants []Grant // in the order in which they are used
}

// Left returns what was granted, less what was consumed or has expired. It does not subtract reservations.
func (b *Balance) Left() spend.Money { return b.Granted - b.Consumed - b.Expired }

// Consistent reports whether the grants agree with the totals.
func (b *Balance) Consistent() bool {
	held := -b.Owed
	for _, g := range b.Grants {
		held += g.Left
		if g.Left < 0 || g.Left > g.Amount || g.Left > 0 && b.Owed > 0 {
			return false
		}
	}
	return held == b.Left() && b.Owed >= 0
}

// spentGrantsKept is how many used-up grants are kept, so that refunds can go back to them.
const spentGrantsKept = 16

// Apply adds an entry to the balance.
func (b *Balance) Apply(e Entry) {
	b.Entries = e.Number
	i := slices.IndexFunc(b.Grants, func(g Grant) bool { return g.ID == e.Grant })
	switch e.Kind {
	case Granted:
		b.Granted += e.Amount
		b.dropSpentGrants()
		b.Grants = append(b.Grants, Grant{e.Number, e.Origin, e.Amount, e.Amount, e.Expires})
		slices.SortFunc(b.Grants, burnOrder)
		return
	case Charged, Adjusted:
		b.Consumed += e.Amount
	case Repaid:
		b.Owed -= e.Amount
	case Expired:
		b.Expired += e.Amount
	}
	switch {
	case i < 0:
		b.Owed += e.Amount
	case e.Kind == Expired:
		b.Grants = slices.Delete(b.Grants, i, i+1)
	default:
		b.Grants[i].Left -= e.Amount
	}
}

func (b *Balance) dropSpentGrants() {
	spent := 0
	for i, g := range slices.Backward(b.Grants) {
		if g.Left == 0 {
			spent++
			if spent > spentGrantsKept {
				b.Grants = slices.Delete(b.Grants, i, i+1)
			}
		}
	}
}

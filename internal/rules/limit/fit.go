package limit

import "github.com/gasto-dev/gasto/internal/spend"

// Cap is how a budget, a run's limit on cost or a balance of credits stands.
type Cap struct {
	Limit, Spent spend.Money
	// Unconfirmed is what calls with estimated usage may have cost beyond their estimates.
	Unconfirmed spend.Money
	// Reserved is set aside for runs, and Held for calls in flight.
	Reserved, Held spend.Money
	// Overdrawn is the part of Held that the one overdrawing call holds beyond
	// its expected cost. It is zero while there is no such call.
	Overdrawn spend.Money
	Strict    bool
}

// Free returns what is neither spent nor set aside.
func (c Cap) Free() spend.Money { return c.Limit - c.Spent - c.Unconfirmed - c.Reserved - c.Held }

// Cost is what a call may come to.
type Cost struct {
	Worst, Expected spend.Money
	// Unbounded says why Worst is a stand-in and no true bound, if it is one.
	Unbounded string
	// Free says that the call has a price, and that the price is nothing.
	Free bool
	// Overdue says that the call has long waited for others' holds.
	Overdue bool
}

// Verdict says whether a call may go ahead. A greater one is worse.
type Verdict int

// The verdicts.
const (
	Fits Verdict = iota
	// Overdraws admits a call that fits as it is expected, and would not fit at
	// its worst even alone, or is overdue.
	Overdraws
	// MustWait is for a call that only others' holds keep out.
	MustWait
	Refused
)

// Fit judges a call. Every call in flight but one fits at its worst, so a cap is
// passed by no more than that one call's excess over what was expected of it.
func (c Cap) Fit(cost Cost) Verdict {
	least := cost.Expected
	free := c.Free() + c.Overdrawn
	if c.Strict {
		least, free = cost.Worst, c.Free()
	}
	switch {
	case cost.Free:
		return Fits
	case c.Strict && cost.Unbounded != "" || least > c.Limit-c.Spent-c.Unconfirmed:
		return Refused
	case cost.Worst <= free:
		return Fits
	case (cost.Overdue || cost.Worst > c.Free()+c.Held) && c.Overdrawn == 0 && least <= free:
		return Overdraws
	}
	return MustWait
}

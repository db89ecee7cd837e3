package limit

import "github.com/gasto-dev/gasto/internal/spend"

// Cap is the current state of a budget, a run's limit on cost or a balance of credits.
type Cap struct {
	Limit, Spent spend.Money
	// Unconfirmed is what calls with estimated usage may have cost beyond their estimates.
	Unconfirmed spend.Money
	// Reserved is set aside for runs, and Held for calls in flight.
	Reserved, Held spend.Money
	// Overdrawn is the part of Held that the overdrawing call holds beyond its expected cost. Only one call at a
	// time may overdraw a cap, and this is zero while none does.
	Overdrawn spend.Money
	// Strict admits a call only if its worst-case cost fits.
	Strict bool
}

// Free returns what is neither spent nor set aside.
func (c Cap) Free() spend.Money { return c.Limit - c.Spent - c.Unconfirmed - c.Reserved - c.Held }

// Cost is what a call may cost, as estimated before it is made.
type Cost struct {
	Worst, Expected spend.Money
	// Unbounded is set if Worst is only an estimate and not a true upper bound. It gives the reason.
	Unbounded string
	// Free says that the call's price is known to be zero.
	Free bool
	// Overdue says that the call has waited a long time for other calls' holds to be released.
	Overdue bool
}

// Admission says whether a call may go ahead under a cap. A greater value is more restrictive.
type Admission int

// The values of Admission.
const (
	// Fits admits a call whose worst-case cost fits.
	Fits Admission = iota
	// Overdraws admits a call whose expected cost fits, if it is overdue or if its worst case would not fit even
	// with no other call in flight.
	Overdraws
	// MustWait is for a call that is kept out only by other calls' holds.
	MustWait
	// Refused is for a call that would not fit even if nothing were held or reserved.
	Refused
)

// Fit decides whether a call may go ahead. At most one call in flight is admitted on its
// expected cost, and is said to overdraw. Every other call must fit at its worst cost. So a
// cap is exceeded by no more than what that one call costs beyond its expected cost.
func (c Cap) Fit(cost Cost) Admission {
	required := cost.Expected
	free := c.Free() + c.Overdrawn
	if c.Strict {
		required = cost.Worst
		free = c.Free()
	}
	canNeverFit := c.Strict && cost.Unbounded != "" || required > c.Limit-c.Spent-c.Unconfirmed
	// Its worst cost would not fit even after the calls in flight have ended, or it has waited long.
	waitingIsUseless := cost.Worst > c.Free()+c.Held || cost.Overdue
	switch {
	case cost.Free:
		return Fits
	case canNeverFit:
		return Refused
	case cost.Worst <= free:
		return Fits
	case waitingIsUseless && c.Overdrawn == 0 && required <= free:
		return Overdraws
	}
	return MustWait
}

// Package bill puts the costs that no call shows, fixed costs and seats, beside
// the calls' own, and works out what a user and a run cost.
//
// Every time in it is a reading of the wall clock, as Wall gives it, so that
// all days are equally long and a month is the calendar's.
package bill

import (
	"math/bits"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Limits that keep ten times the longest period's bill from wrapping.
const (
	// MaxMonthly bounds all declared prices together, and each subscription's pools.
	MaxMonthly = 1_000_000 * spend.Dollar
	MaxYears   = 50
)

// Declared is what a workspace pays by the month.
type Declared struct {
	Fixed         []Cost
	Subscriptions []Subscription
}

// Cost is a price by the month, for as long as its term.
type Cost struct {
	Name    string
	Monthly spend.Money
	Term    Period
}

// Subscription is seats, at a Cost each, that cover some usage.
type Subscription struct {
	Cost
	Seats  int64
	Covers filter.Filter
	// Pool is the automated use that one seat covers in a month. If it is nil,
	// a seat covers automated use like any other.
	Pool *spend.Money
}

// Period runs from Start up to End.
type Period struct{ Start, End spend.Instant }

// Wall returns what the clocks of a zone read at a moment.
func Wall(at spend.Instant, zone *time.Location) spend.Instant {
	_, offset := at.Time().In(zone).Zone()
	return at.Add(time.Duration(offset) * time.Second)
}

func (p Period) holds(at spend.Instant) bool { return p.Start <= at && at < p.End }

func (p Period) within(other Period) Period {
	return Period{max(p.Start, other.Start), min(p.End, other.End)}
}

func monthOf(at spend.Instant) Period {
	year, month, _ := at.Time().Date()
	return Period{spend.StartOfDay(year, month, 1, time.UTC), spend.StartOfDay(year, month+1, 1, time.UTC)}
}

// prorate charges each calendar month by the share of it that lies in the
// period. Two periods that meet cost exactly what they cost as one.
func (p Period) prorate(monthly spend.Money) (sum spend.Money) {
	for at := p.Start; at < p.End; {
		month := monthOf(at)
		upTo := func(t spend.Instant) spend.Money {
			high, low := bits.Mul64(uint64(monthly), uint64(t-month.Start))
			share, _ := bits.Div64(high, low, uint64(month.End-month.Start))
			return spend.Money(share)
		}
		sum = sum + upTo(min(p.End, month.End)) - upTo(at)
		at = month.End
	}
	return sum
}

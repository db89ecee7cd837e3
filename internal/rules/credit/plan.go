package credit

import (
	"errors"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// defaultValue is what one credit is worth unless the plan says otherwise.
const defaultValue = spend.Cent

// Plan says what a workspace is granted.
type Plan struct {
	// Value is what one credit is worth. Balances are kept as money, so changing it changes how many credits are
	// shown, and not what they buy.
	Value spend.Money
	// Monthly is granted at the start of each billing period. What is left of it
	// at the end is kept for one more period, up to RolloverCap.
	Monthly, RolloverCap spend.Money
	// Day is the day of the month on which periods begin. In a shorter month it
	// is the last.
	Day  int
	Zone spend.Zone
}

// defaultPlan grants nothing by itself.
func defaultPlan() Plan { return Plan{Value: defaultValue, Day: 1} }

// Check refuses a plan that is not valid.
func (p Plan) Check() error {
	switch {
	case p.Value <= 0:
		return errors.New("a credit must be worth more than $0")
	case p.Monthly < 0 || p.RolloverCap < 0:
		return errors.New("the monthly grant and the rollover's cap cannot be negative")
	case p.Day < 1 || p.Day > 31:
		return errors.New("a billing period begins on a day from 1 to 31")
	}
	return p.Zone.Check()
}

// periodEnd returns the start of the first billing period after a moment.
func (p Plan) periodEnd(after spend.Instant) spend.Instant {
	zone := p.Zone.Location()
	year, month, _ := after.Time().In(zone).Date()
	for ; ; month++ {
		lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		if start := spend.StartOfDay(year, month, min(p.Day, lastDay), zone); start > after {
			return start
		}
	}
}

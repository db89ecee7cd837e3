// Package alert holds the rules that decide when spend deserves a warning. They
// judge by the data's own time, so a history that arrives late is judged as if
// it had arrived live.
package alert

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// The kinds of alert that these rules raise.
const (
	KindNew      = "new"
	KindClimbing = "climbing"
	KindSpike    = "spike"
	KindQuiet    = "quiet-export"
	KindReturned = "returned"
)

const (
	// DefaultLeast is the smallest sum that is worth an alert.
	DefaultLeast = 2 * spend.Dollar

	// DayLength is that of the days in which spend is judged, which are UTC's.
	DayLength = 24 * time.Hour
	week      = 7 * DayLength

	// newsFor is how long before the latest spend a day is still worth judging,
	// and memory how far back a day is compared.
	newsFor = 2 * week
	memory  = 9 * week
	// Span is all the time that the rules look at.
	Span = newsFor + memory

	// repeatAfter is when a cause that has fired counts as a new one.
	repeatAfter = 13 * week
)

// Case is all that the rules know of a workspace.
type Case struct {
	// Days has those with spend, in order of time, for the Span up to the latest.
	Days []Day
	// Baseline is the last day of the first import, as that import left it.
	// Its Last is where that import ended.
	Baseline Day
	// From is the start of the first day that has not been judged in full.
	From spend.Instant
	// Least is the smallest sum that is worth an alert.
	Least spend.Money
	// Fired has the alerts that have ever fired.
	Fired []spend.Alert
}

// Judge returns the alerts that the days from c.From on call for.
func Judge(c Case) (alerts []spend.Alert) {
	c.Fired = slices.Clip(c.Fired)
	var pasts []days // each ends with a day to judge
	for i, day := range c.Days {
		if day.Start >= max(c.From, c.End().Add(-newsFor)) && c.sinceBaseline(day) > 0 {
			pasts = append(pasts, c.Days[:i+1])
		}
	}
	fire := func(found []spend.Alert) { alerts, c.Fired = append(alerts, found...), append(c.Fired, found...) }
	for _, past := range pasts {
		fire(spikes(&c, past))
	}
	// Where a week's rule holds on several days, the latest has the figures to tell.
	for _, past := range slices.Backward(pasts) {
		fire(newcomers(&c, past))
		fire(climbs(&c, past))
	}
	return alerts
}

// End returns the end of the latest day.
func (c *Case) End() spend.Instant { return days(c.Days).last().Start.Add(DayLength) }

// Grown reports whether there has been spend since the baseline.
func (c *Case) Grown() bool { return c.sinceBaseline(days(c.Days).last()) > 0 }

// IsNews reports whether what began at a time is recent enough to be told of. It
// may have gone on for a day before it showed.
func (c *Case) IsNews(at spend.Instant) bool {
	return at >= max(c.Baseline.Last, c.From.Add(-DayLength), c.End().Add(-newsFor))
}

// HasFired reports whether a key has.
func (c *Case) HasFired(key string) bool {
	return slices.ContainsFunc(c.Fired, func(a spend.Alert) bool { return a.Key == key })
}

// AgentCost returns what an agent has cost. A client's own conversations are no
// topic, and for them it is the whole bill.
func (c *Case) AgentCost(agent string) spend.Money {
	return cmp.Or(days(c.Days).costOf(topicOf(spend.Agent, agent)), days(c.Days).cost())
}

// sinceBaseline returns the part of a day's spend that the first import did not hold.
func (c *Case) sinceBaseline(day Day) spend.Money {
	switch {
	case day.Start < c.Baseline.Start:
		return 0
	case day.Start == c.Baseline.Start:
		return day.Cost - c.Baseline.Cost
	}
	return day.Cost
}

// firedSince reports whether an alert about a subject has fired for a day from since on.
func firedSince(fired []spend.Alert, subject string, since spend.Instant) bool {
	return slices.ContainsFunc(fired, func(a spend.Alert) bool {
		date, isAbout := strings.CutPrefix(a.Key, subject+"/")
		return isAbout && len(date) == len(time.DateOnly) && a.At >= since
	})
}

// dated returns the key of an alert about a subject that may come up again.
func dated(subject string, at spend.Instant) string { return subject + "/" + date(at) }

func date(at spend.Instant) string { return at.Time().Format(time.DateOnly) }

// dayName writes a day as people say it.
func dayName(at spend.Instant) string { return at.Time().Format("2 Jan") }

// Package alert holds the rules that decide when spend deserves an alert. They use the
// calls' own times, so calls that arrive late get the same alerts as if they were live.
//
// Start with Judge, which runs the rules for spikes (spike.go), new spend (new.go) and
// climbing spend (climb.go). quiet.go detects telemetry that has stopped. fix.go lists
// the settings that `gasto fix` changes, and fix_effect.go checks whether they work.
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
	// DefaultMinAmount is the smallest amount that is worth an alert, unless one is configured.
	DefaultMinAmount = 2 * spend.Dollar

	// DayLength is the length of a day. The rules use UTC days.
	DayLength = 24 * time.Hour
	week      = 7 * DayLength

	// A day is checked only if it is within recentWindow of the latest spend. It is
	// compared with the lookback before it.
	recentWindow = 2 * week
	lookback     = 9 * week
	// HistoryLength is the length of the history that the rules need.
	HistoryLength = recentWindow + lookback

	// repeatAfter is how long after an alert the same cause may fire again.
	repeatAfter = 13 * week
)

// History is all that the rules know about a workspace.
type History struct {
	// Days has the days with spend, in order, for the Span up to the latest spend.
	Days []Day
	// Baseline is the last day of the first import, with the spend that it had then.
	// Its Last is the time at which that import ended. Only later spend raises alerts.
	Baseline Day
	// From is the start of the first day that has not been checked in full.
	From spend.Instant
	// MinAmount is the smallest amount that is worth an alert.
	MinAmount spend.Money
	// Fired has all the alerts that have ever fired.
	Fired []spend.Alert
}

// Judge returns the new alerts for the days from c.From on.
func Judge(c History) (alerts []spend.Alert) {
	c.Fired = slices.Clip(c.Fired)
	var pasts []days // each ends with a day to check
	for i, day := range c.Days {
		if day.Start >= max(c.From, c.End().Add(-recentWindow)) && c.sinceBaseline(day) > 0 {
			pasts = append(pasts, c.Days[:i+1])
		}
	}
	fire := func(found []spend.Alert) {
		alerts = append(alerts, found...)
		c.Fired = append(c.Fired, found...)
	}
	for _, past := range pasts {
		fire(findSpike(&c, past))
	}
	// A weekly rule may match on several days. Check the latest first, so that the alert has its figures.
	for _, past := range slices.Backward(pasts) {
		fire(findNewTopics(&c, past))
		fire(findClimbs(&c, past))
	}
	return alerts
}

// End returns the end of the latest day.
func (c *History) End() spend.Instant { return days(c.Days).last().Start.Add(DayLength) }

// HasNewSpend reports whether there has been spend since the baseline.
func (c *History) HasNewSpend() bool { return c.sinceBaseline(days(c.Days).last()) > 0 }

// IsRecent reports whether something that began at a time is recent enough for an alert.
// It allows one extra day, since the thing may have gone on that long before it showed.
func (c *History) IsRecent(at spend.Instant) bool {
	return at >= max(c.Baseline.Last, c.From.Add(-DayLength), c.End().Add(-recentWindow))
}

// HasFired reports whether an alert with this key has fired.
func (c *History) HasFired(key string) bool {
	return slices.ContainsFunc(c.Fired, func(a spend.Alert) bool { return a.Key == key })
}

// AgentCost returns what an agent has cost. A client's main conversation is not a
// topic, so for that it returns the whole bill.
func (c *History) AgentCost(agent string) spend.Money {
	return cmp.Or(days(c.Days).costOf(topicOf(spend.Agent, agent)), days(c.Days).cost())
}

// sinceBaseline returns the part of a day's spend that was not in the first import.
func (c *History) sinceBaseline(day Day) spend.Money {
	switch {
	case day.Start < c.Baseline.Start:
		return 0
	case day.Start == c.Baseline.Start:
		return day.Cost - c.Baseline.Cost
	}
	return day.Cost
}

// firedSince reports whether an alert about a subject has fired, at since or later.
func firedSince(fired []spend.Alert, subject string, since spend.Instant) bool {
	return slices.ContainsFunc(fired, func(a spend.Alert) bool {
		date, isAbout := strings.CutPrefix(a.Key, subject+"/")
		return isAbout && len(date) == len(time.DateOnly) && a.At >= since
	})
}

// datedKey returns the key of an alert about a subject that may fire again on another day.
func datedKey(subject string, at spend.Instant) string { return subject + "/" + date(at) }

func date(at spend.Instant) string { return at.Time().Format(time.DateOnly) }

// dayName formats a day for a sentence.
func dayName(at spend.Instant) string { return at.Time().Format("2 Jan") }

package alert

import (
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// exportLag is how long after a call its telemetry is overdue.
	exportLag = 30 * time.Minute
	// A silence must be longer than a long weekend, and pauseRatio times the client's longest pause so far.
	minSilence = 4 * DayLength
	pauseRatio = 2
)

// TelemetryTracker compares a client's telemetry with its logs, to detect telemetry that has stopped.
type TelemetryTracker struct {
	Client string
	// Arrived is when the server last received its telemetry, by the server's clock, or zero.
	Arrived spend.Instant

	// These describe the calls in its telemetry: the time of the last, the number of
	// days that have any, and the longest time between two.
	last         spend.Instant
	days         int
	longestPause time.Duration
	// exported is what those calls cost. logged is the part of it that is also in this machine's logs.
	exported, logged spend.Money
	// missed is the spend that the logs show after the last exported call, up to lastMissed.
	missed     spend.Money
	lastMissed spend.Instant
}

// Add adds some of the client's spend. It must be called in order of time.
func (e *TelemetryTracker) Add(at spend.Instant, sources spend.Source, cost spend.Money) {
	if sources&spend.Telemetry == 0 {
		if sources&spend.Logs != 0 && at > e.last {
			e.missed += cost
			e.lastMissed = at
		}
		return
	}
	if e.last != 0 {
		e.longestPause = max(e.longestPause, at.Sub(e.last))
	}
	if at.Truncate(DayLength) != e.last.Truncate(DayLength) {
		e.days++
	}
	if sources&spend.Logs != 0 {
		e.logged += cost
	}
	e.last = at
	e.exported += cost
	e.missed = 0
	e.lastMissed = 0
}

// Broken reports whether the client's logs have continued without its telemetry.
func (e *TelemetryTracker) Broken() bool { return e.last != 0 && e.lastMissed.Sub(e.last) >= exportLag }

// Quiet returns an alert if the telemetry has stopped.
func (e *TelemetryTracker) Quiet(c *History, now spend.Instant) []spend.Alert {
	// Telemetry that stopped before the first import ended is too old for an alert.
	if e.last == 0 || e.Arrived == 0 && e.last.Add(exportLag) < c.Baseline.Last {
		return nil
	}
	a := spend.Alert{
		Key: datedKey(KindQuiet+"/"+e.Client, e.last), Kind: KindQuiet, At: now,
		Cure: "Until it is back, gasto cannot tell side calls apart. " +
			"Check that `gasto serve` runs, and then run `gasto doctor`.",
	}
	stopped := fmt.Sprintf("Telemetry from %s has brought no call since %s", e.Client, dayName(e.last))
	silence := max(now.Sub(e.Arrived), days(c.Days).last().Last.Sub(e.last))
	wasRegular := e.Arrived != 0 && e.days >= minUsualDays && e.exported >= largeAmountFactor*c.MinAmount
	switch {
	case e.Broken() && e.missed >= c.MinAmount:
		a.At = e.lastMissed
		a.Cost = e.missed
		a.Summary = fmt.Sprintf("%s, though its logs show %s of spend after that.", stopped, e.missed)
	case 2*e.logged > e.exported: // the client runs on this machine and its logs stopped too, so it is just unused
		return nil
	case wasRegular && silence >= max(minSilence, pauseRatio*e.longestPause):
		a.Summary = fmt.Sprintf("%s, after bringing %s on %d days.", stopped, e.exported, e.days)
	default:
		return nil
	}
	return []spend.Alert{a}
}

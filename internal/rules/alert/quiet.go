package alert

import (
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// exportLag is how long after a call its telemetry is overdue.
	exportLag = 30 * time.Minute
	// A silence must outlast a long weekend, and pauseTimes the sender's longest pause.
	leastSilence = 4 * DayLength
	pauseTimes   = 2
)

// Export is what a client's telemetry has brought, beside what its logs show.
type Export struct {
	Client string
	// Arrived is when the server last heard from it, by the server's clock, or zero.
	Arrived spend.Instant

	last         spend.Instant // of the calls that it exported
	days         int
	longestPause time.Duration
	// exported is what they cost, and logged the part that this machine's logs show too.
	exported, logged spend.Money
	// missed is what the logs show since the last, and lastMissed up to when.
	missed     spend.Money
	lastMissed spend.Instant
}

// Add counts the client's spend, which must come in order of time.
func (e *Export) Add(at spend.Instant, sources spend.Source, cost spend.Money) {
	if sources&spend.Telemetry == 0 {
		if sources&spend.Logs != 0 && at > e.last {
			e.missed, e.lastMissed = e.missed+cost, at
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
	e.exported = e.exported + cost
	e.missed = 0
	e.lastMissed = 0
}

// Broken reports whether the client's logs have gone on without its telemetry.
func (e *Export) Broken() bool { return e.last != 0 && e.lastMissed.Sub(e.last) >= exportLag }

// Quiet returns the alert for an export that has gone quiet.
func (e *Export) Quiet(c *Case, now spend.Instant) []spend.Alert {
	// One that ended within the first import is history.
	if e.last == 0 || e.Arrived == 0 && e.last.Add(exportLag) < c.Baseline.Last {
		return nil
	}
	a := spend.Alert{
		Key: dated(KindQuiet+"/"+e.Client, e.last), Kind: KindQuiet, At: now,
		Cure: "Until it is back, gasto cannot tell side calls apart. Check that `gasto serve` runs, and then run `gasto doctor`.",
	}
	stopped := fmt.Sprintf("Telemetry from %s has brought no call since %s", e.Client, dayName(e.last))
	silence := max(now.Sub(e.Arrived), days(c.Days).last().Last.Sub(e.last))
	switch {
	case e.Broken() && e.missed >= c.Least:
		a.At, a.Cost = e.lastMissed, e.missed
		a.Summary = fmt.Sprintf("%s, though its logs show %s of spend after that.", stopped, e.missed)
	case 2*e.logged > e.exported: // it runs here, and its logs are as quiet: nobody uses it
		return nil
	case e.Arrived != 0 && e.days >= leastUsualDays && e.exported >= spikeLeasts*c.Least && silence >= max(leastSilence, pauseTimes*e.longestPause):
		a.Summary = fmt.Sprintf("%s, after bringing %s on %d days.", stopped, e.exported, e.days)
	default:
		return nil
	}
	return []spend.Alert{a}
}

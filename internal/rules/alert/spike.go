package alert

import (
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A day is compared with those of the spikeMemory before it that had spend,
	// of which there must be leastUsualDays.
	spikeMemory    = 4 * week
	leastUsualDays = 5
	// A spike is spikeTimes the usual day and recordTimes the dearest, so that
	// someone whose days differ widely is not told of each busy one.
	spikeTimes  = 3
	recordTimes = 1.5
	// spikeLeasts is its least excess, in sums that are worth an alert.
	spikeLeasts = 5
)

// spikes finds a day that costs far more than those before it.
func spikes(c *Case, past days) []spend.Alert {
	today := past.last()
	before := past.within(spikeMemory, today.Start.Add(-DayLength))
	if len(before) < leastUsualDays {
		return nil
	}
	costs := make([]spend.Money, len(before))
	for i, day := range before {
		costs[i] = day.Cost
	}
	usual := max(median(costs), 1)
	cost := c.sinceBaseline(today)
	// A spike that goes on for days is one spike.
	if cost < spikeTimes*usual || cost.USD() < recordTimes*slices.Max(costs).USD() || cost-usual < spikeLeasts*c.Least ||
		firedSince(c.Fired, KindSpike, today.Start.Add(-DayLength)) {
		return nil
	}
	return []spend.Alert{{
		Key: dated(KindSpike, today.Start), Kind: KindSpike, At: today.Last, Cost: today.Cost,
		Summary: fmt.Sprintf("Spend reached %s on %s (UTC), %.0f times the %s of a usual day.",
			today.Cost, dayName(today.Start), today.Cost.USD()/usual.USD(), usual),
		Cure: fmt.Sprintf("See why with `gasto why --since %s --until %[1]s --tz UTC`.", date(today.Start)),
	}}
}

package alert

import (
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A day is compared with the days that had spend in the spikeLookback before it.
	// There must be at least minUsualDays of them.
	spikeLookback = 4 * week
	minUsualDays  = 5
	// A spike is spikeRatio times the median day, and recordRatio times the most expensive
	// day. The second test spares someone whose days vary widely an alert for each busy day.
	spikeRatio  = 3
	recordRatio = 1.5
	// A spike must exceed the median day by this many times the smallest amount that is worth an alert.
	largeAmountFactor = 5
)

// findSpike returns an alert if the last day costs far more than the days before it.
func findSpike(c *History, past days) []spend.Alert {
	today := past.last()
	yesterday := today.Start.Add(-DayLength)
	before := past.within(spikeLookback, yesterday)
	if len(before) < minUsualDays {
		return nil
	}
	costs := make([]spend.Money, len(before))
	for i, day := range before {
		costs[i] = day.Cost
	}
	usual := max(median(costs), 1)
	cost := c.sinceBaseline(today)
	isRecord := cost.USD() >= recordRatio*slices.Max(costs).USD()
	if cost < spikeRatio*usual || !isRecord || cost-usual < largeAmountFactor*c.MinAmount {
		return nil
	}
	// A spike that lasts for several days gets one alert.
	if firedSince(c.Fired, KindSpike, yesterday) {
		return nil
	}
	return []spend.Alert{{
		Key: datedKey(KindSpike, today.Start), Kind: KindSpike, At: today.Last, Cost: today.Cost,
		Summary: fmt.Sprintf("Spend reached %s on %s (UTC), %.0f times the %s of a usual day.",
			today.Cost, dayName(today.Start), today.Cost.USD()/usual.USD(), usual),
		Cure: fmt.Sprintf("See why with `gasto why --since %s --until %[1]s --tz UTC`.", date(today.Start)),
	}}
}

package alert

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// minHistory is the shortest history after which a topic can count as new.
	minHistory = 3 * DayLength
	// newFor is how long after its first call a topic still counts as new.
	newFor = 4 * week
	// minNewShare keeps a large team from getting an alert for every small experiment.
	minNewShare = 0.005
)

// findNewTopics finds the topics that first appeared after the baseline, once they cost enough in a week.
func findNewTopics(c *History, past days) (alerts []spend.Alert) {
	today := past.last()
	thisWeek := past.within(week, today.Start)
	for _, topic := range thisWeek.topicsCosting(c.MinAmount) {
		first := past.firstOf(topic)
		subject := KindNew + "/" + string(topic)
		share := thisWeek.shareOf(topic)
		_, inBaseline := c.Baseline.Topics[topic]
		isNew := !inBaseline && first >= c.Baseline.Start && today.Start.Sub(first) < newFor
		if topic == sideCalls || !isNew || share < minNewShare || firedSince(c.Fired, subject, 0) {
			continue
		}
		// Everything looks new after a history that is short, or that has little spend compared with this week.
		cost := thisWeek.costOf(topic)
		before := past.within(HistoryLength, first.Add(-DayLength))
		if first.Sub(past[0].Start) < minHistory || before.cost()*maxBillRatio < thisWeek.cost()-cost {
			continue
		}
		alerts = append(alerts, spend.Alert{
			Key: datedKey(subject, first), Kind: KindNew, At: today.Last, Cost: cost,
			Summary: fmt.Sprintf("Spend on %s is new since %s: %s in the week to %s, %s of the bill.",
				topic.name(), dayName(first), cost, dayName(today.Start), english.PrecisePercent(share)),
			Cure: topic.advice(first),
		})
	}
	return alerts
}

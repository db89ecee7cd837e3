package alert

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// learningTime is the least history that a topic can be new to.
	learningTime = 3 * DayLength
	// newFor is how long after its first call a topic may grow into an alert.
	newFor = 4 * week
	// leastNewShare keeps a large team from hearing of every trial.
	leastNewShare = 0.005
)

// newcomers finds the topics that were first seen after the baseline, once they
// cost enough in a week.
func newcomers(c *Case, past days) (alerts []spend.Alert) {
	today := past.last()
	thisWeek := past.within(week, today.Start)
	for _, topic := range thisWeek.worth(c.Least) {
		first := past.firstOf(topic)
		subject := KindNew + "/" + string(topic)
		_, known := c.Baseline.Topics[topic]
		if topic == sideCalls || known || first < c.Baseline.Start || today.Start.Sub(first) >= newFor ||
			thisWeek.shareOf(topic) < leastNewShare || firedSince(c.Fired, subject, 0) {
			continue
		}
		// To a history that is short, or thin beside today's work, all is new.
		cost := thisWeek.costOf(topic)
		before := past.within(Span, first.Add(-DayLength))
		if first.Sub(past[0].Start) < learningTime || before.cost()*thinWeek < thisWeek.cost()-cost {
			continue
		}
		alerts = append(alerts, spend.Alert{
			Key: dated(subject, first), Kind: KindNew, At: today.Last, Cost: cost,
			Summary: fmt.Sprintf("Spend on %s is new since %s: %s in the week to %s, %s of the bill.",
				topic.name(), dayName(first), cost, dayName(today.Start), percent(thisWeek.shareOf(topic))),
			Cure: topic.advice(first),
		})
	}
	return alerts
}

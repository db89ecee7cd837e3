package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Day is one day's spend.
type Day struct {
	Start spend.Instant `json:"start"`
	// Last is the approximate time of its last call.
	Last   spend.Instant         `json:"last"`
	Cost   spend.Money           `json:"usd"`
	Topics map[Topic]spend.Money `json:"topics"`
}

// Add adds spend to the day. It must be called in order of time.
func (d *Day) Add(at spend.Instant, labels *spend.Labels, cost spend.Money) {
	if d.Topics == nil {
		d.Topics = map[Topic]spend.Money{}
	}
	d.Start = at.Truncate(DayLength)
	d.Last = at
	d.Cost += cost
	for topic := range topicsOf(labels) {
		d.Topics[topic] += cost
	}
}

// days is a list of days, in order of time.
type days []Day

func (ds days) last() Day { return ds[len(ds)-1] }

// within returns the days of a span of time. last is the start of the span's last day.
func (ds days) within(span time.Duration, last spend.Instant) days {
	after := func(at spend.Instant) int {
		i, _ := slices.BinarySearchFunc(ds, at+1, func(d Day, at spend.Instant) int { return cmp.Compare(d.Start, at) })
		return i
	}
	return ds[after(last.Add(-span)):after(last)]
}

func (ds days) cost() (sum spend.Money) {
	for _, d := range ds {
		sum += d.Cost
	}
	return sum
}

func (ds days) costOf(topic Topic) (sum spend.Money) {
	for _, d := range ds {
		sum += d.Topics[topic]
	}
	return sum
}

func (ds days) shareOf(topic Topic) float64 {
	return float64(ds.costOf(topic)) / float64(max(ds.cost(), 1))
}

// firstOf returns the start of the first day with spend on a topic. There must be such a day.
func (ds days) firstOf(topic Topic) spend.Instant {
	return ds[slices.IndexFunc(ds, func(d Day) bool { return d.Topics[topic] > 0 })].Start
}

// topicsCosting returns the topics that cost minCost or more, in order of name.
func (ds days) topicsCosting(minCost spend.Money) []Topic {
	costs := map[Topic]spend.Money{}
	for _, d := range ds {
		for topic, cost := range d.Topics {
			costs[topic] += cost
		}
	}
	maps.DeleteFunc(costs, func(_ Topic, cost spend.Money) bool { return cost < max(minCost, 1) })
	return slices.Sorted(maps.Keys(costs))
}

// median returns the median of one or more values.
func median[T ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

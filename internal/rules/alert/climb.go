package alert

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A topic's share of the bill is climbing if it is climbRatio times its usual share,
	// after a week that was already stepRatio times, or if it is jumpRatio times at once.
	climbRatio = 1.7
	stepRatio  = 1.15
	jumpRatio  = 2
	// It must also be above its usual share by minRise and by significantZ standard
	// errors, and be higher than in any week of the lookback.
	minRise      = 0.02
	significantZ = 4
	// clearRiseRatio is a rise that is clearly visible, from one week to the next or
	// from the share at the end of the first import.
	clearRiseRatio = 1.3
	// minWeeks is the fewest earlier weeks to compare with.
	minWeeks = 2
	// Two weeks' shares are not comparable if one bill is over maxBillRatio times the other.
	maxBillRatio = 4
)

// findClimbs finds the topics whose share of the last seven days has risen.
func findClimbs(c *History, past days) (alerts []spend.Alert) {
	today := past.last()
	since := today.Start.Add(-repeatAfter)
	// Side calls as a whole get an alert only if no single purpose has one.
	sideFired := false
	for _, topic := range past.within(week, today.Start).topicsCosting(c.MinAmount) {
		subject := KindClimbing + "/" + string(topic)
		if firedSince(c.Fired, subject, since) || topic == sideCalls && (sideFired || c.sideClimbedSince(since)) {
			continue
		}
		t := trendOf(topic, past)
		if !t.climbing() || t.share < clearRiseRatio*past.within(week, c.Baseline.Start).shareOf(topic) {
			continue
		}
		sideFired = sideFired || topic.isSide()
		cost := t.week.costOf(topic)
		summary := fmt.Sprintf(
			"Spend on %s is climbing: %s of the bill (%s) in the week to %s, after %s and then %s in the weeks before.",
			topic.name(), english.PrecisePercent(t.share), cost, dayName(today.Start),
			english.PrecisePercent(t.shares[1]), english.PrecisePercent(t.shares[0]))
		alerts = append(alerts, spend.Alert{
			Key: datedKey(subject, today.Start), Kind: KindClimbing, At: today.Last, Cost: cost,
			Summary: summary, Cure: topic.advice(t.week[0].Start),
		})
	}
	return alerts
}

// ClimbsInFirstImport returns the latest week's climbs that fired no alert because they were
// already in the first import.
func ClimbsInFirstImport(c History) []spend.Alert {
	if len(c.Days) == 0 {
		return nil
	}
	c.Baseline = Day{}
	return findClimbs(&c, c.Days)
}

func (c *History) sideClimbedSince(since spend.Instant) bool {
	return slices.ContainsFunc(c.Fired, func(a spend.Alert) bool {
		if a.Kind != KindClimbing || a.At < since {
			return false
		}
		topic := a.Key[len(KindClimbing+"/") : len(a.Key)-len("/"+time.DateOnly)]
		return Topic(topic).isSide()
	})
}

// trend is a topic's share of the last seven days, and of the weeks before.
type trend struct {
	topic Topic
	week  days
	share float64
	// earlier has the comparable weeks since the topic began, the latest first. shares has its share of each.
	earlier []days
	shares  []float64
}

func trendOf(topic Topic, past days) *trend {
	today := past.last().Start
	first := past.firstOf(topic)
	t := &trend{topic: topic, week: past.within(week, today)}
	t.share = t.week.shareOf(topic)
	thisBill := t.week.cost()
	for end := today.Add(-week); end >= first && today.Sub(end) < lookback; end = end.Add(-week) {
		days := past.within(week, end)
		if bill := days.cost(); bill*maxBillRatio >= thisBill && bill <= thisBill*maxBillRatio {
			t.earlier = append(t.earlier, days)
			t.shares = append(t.shares, days.shareOf(topic))
		}
	}
	return t
}

func (t *trend) climbing() bool {
	if len(t.shares) < minWeeks {
		return false
	}
	// The usual share leaves out last week, since that may be part of the climb.
	lastWeek := t.shares[0]
	usual := median(t.shares[1:])
	rise := t.share - usual
	jumped := t.share >= jumpRatio*usual
	risen := jumped || t.share >= climbRatio*usual && lastWeek >= stepRatio*usual
	if !risen || rise < minRise || t.share <= slices.Max(t.shares) || rise < significantZ*t.weeklyNoise() {
		return false
	}
	// Nobody asked for side calls. So if they double in two clear steps, they get an
	// alert however much they vary from day to day.
	twoClearRises := t.share >= clearRiseRatio*lastWeek && lastWeek >= clearRiseRatio*t.shares[1]
	if t.topic.isSide() && jumped && twoClearRises {
		return true
	}
	return rise >= significantZ*t.dailyNoise() && t.shareWithoutTopDay() >= clearRiseRatio*usual
}

// weeklyNoise is the standard deviation of the earlier shares around their own slope,
// so that a slow climb is not taken for noise. It is zero for only two weeks.
func (t *trend) weeklyNoise() float64 {
	steps := len(t.shares) - 1
	if steps < 2 {
		return 0
	}
	slope := (t.shares[0] - t.shares[steps]) / float64(steps)
	squares := 0.0
	for i := range steps {
		off := t.shares[i] - t.shares[i+1] - slope
		squares += off * off
	}
	return math.Sqrt(squares / float64(2*(steps-1)))
}

// dailyNoise is the standard error of the rise, from how much the share moved
// from day to day within the earlier weeks.
func (t *trend) dailyNoise() float64 {
	var variance, weeks float64
	for i, days := range t.earlier {
		if n := float64(len(days)); n > 1 {
			for _, day := range days {
				off := (day.Topics[t.topic].USD() - t.shares[i]*day.Cost.USD()) / days.cost().USD()
				variance += off * off * n / (n - 1)
			}
			weeks++
		}
	}
	return math.Sqrt(variance / max(weeks, 1) * (1 + 1/float64(len(t.earlier))))
}

// shareWithoutTopDay leaves out the topic's most expensive day, since one day is not a climb.
func (t *trend) shareWithoutTopDay() float64 {
	if len(t.week) == 1 {
		return t.share
	}
	top := 0
	for i, day := range t.week {
		if day.Topics[t.topic] > t.week[top].Topics[t.topic] {
			top = i
		}
	}
	return slices.Delete(slices.Clone(t.week), top, top+1).shareOf(t.topic)
}

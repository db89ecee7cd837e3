package alert

import (
	"fmt"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A share climbs when it is climbTimes its usual after a week that was
	// already stepTimes, or jumpTimes at once. It must also be leastClimb above
	// its usual, beyondNoise standard errors up, and higher than in any week remembered.
	climbTimes  = 1.7
	stepTimes   = 1.15
	jumpTimes   = 2
	leastClimb  = 0.02
	beyondNoise = 4
	// leapTimes is a rise that is plain to see: from one week to the next, or
	// from where the first import left a share.
	leapTimes = 1.3
	// leastWeeks is the fewest earlier weeks to compare with.
	leastWeeks = 2
	// A week's share says little if its bill is thinWeek times smaller than another's.
	thinWeek = 4
)

// climbs finds the topics whose share of the last seven days has risen.
func climbs(c *Case, past days) (alerts []spend.Alert) {
	today := past.last()
	since := today.Start.Add(-repeatAfter)
	sideTold := false // all side calls are told of only where no one purpose is
	for _, topic := range past.within(week, today.Start).worth(c.Least) {
		subject := KindClimbing + "/" + string(topic)
		if firedSince(c.Fired, subject, since) || topic == sideCalls && (sideTold || c.sideClimbedSince(since)) {
			continue
		}
		t := trendOf(topic, past)
		if !t.climbing() || t.share < leapTimes*past.within(week, c.Baseline.Start).shareOf(topic) {
			continue
		}
		sideTold = sideTold || topic.side()
		cost := t.week.costOf(topic)
		alerts = append(alerts, spend.Alert{
			Key: dated(subject, today.Start), Kind: KindClimbing, At: today.Last, Cost: cost,
			Summary: fmt.Sprintf("Spend on %s is climbing: %s of the bill (%s) in the week to %s, after %s and then %s in the weeks before.",
				topic.name(), percent(t.share), cost, dayName(today.Start), percent(t.shares[1]), percent(t.shares[0])),
			Cure: topic.advice(t.week[0].Start),
		})
	}
	return alerts
}

// Unfired returns the climbs of the latest week that have fired no alert, as the
// first import held them already.
func Unfired(c Case) []spend.Alert {
	if len(c.Days) == 0 {
		return nil
	}
	c.Baseline = Day{}
	return climbs(&c, c.Days)
}

func (c *Case) sideClimbedSince(since spend.Instant) bool {
	return slices.ContainsFunc(c.Fired, func(a spend.Alert) bool {
		if a.Kind != KindClimbing || a.At < since {
			return false
		}
		return Topic(a.Key[len(KindClimbing)+1 : len(a.Key)-len(dated("", a.At))]).side()
	})
}

// trend is a topic's share of the last seven days, and of the weeks before.
type trend struct {
	topic Topic
	week  days
	share float64
	// earlier has the weeks since the topic began, and shares their shares, the latest first.
	earlier []days
	shares  []float64
}

func trendOf(topic Topic, past days) *trend {
	today := past.last().Start
	first := past.firstOf(topic)
	t := &trend{topic: topic, week: past.within(week, today)}
	t.share = t.week.shareOf(topic)
	for end := today.Add(-week); end >= first && today.Sub(end) < memory; end = end.Add(-week) {
		days := past.within(week, end)
		if bill, now := days.cost(), t.week.cost(); bill*thinWeek >= now && bill <= now*thinWeek {
			t.earlier, t.shares = append(t.earlier, days), append(t.shares, days.shareOf(topic))
		}
	}
	return t
}

func (t *trend) climbing() bool {
	if len(t.shares) < leastWeeks {
		return false
	}
	// Last week is no part of the usual, since it may be part of the climb.
	lastWeek := t.shares[0]
	usual := median(t.shares[1:])
	rise := t.share - usual
	risen := t.share >= climbTimes*usual && lastWeek >= stepTimes*usual || t.share >= jumpTimes*usual
	if !risen || rise < leastClimb || t.share <= slices.Max(t.shares) || rise < beyondNoise*t.weeklyNoise() {
		return false
	}
	// Nobody chose a side call, so one that doubles in two leaps is told of
	// however unevenly it falls on the days.
	if t.topic.side() && t.share >= jumpTimes*usual && t.share >= leapTimes*lastWeek && lastWeek >= leapTimes*t.shares[1] {
		return true
	}
	return rise >= beyondNoise*t.dailyNoise() && t.shareButForOneDay() >= leapTimes*usual
}

// weeklyNoise is the spread of the earlier shares about their own slope, so that
// a slow climb does not pass for noise. Two weeks show none.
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

// shareButForOneDay leaves out the topic's dearest day: one day is no climb.
func (t *trend) shareButForOneDay() float64 {
	if len(t.week) == 1 {
		return t.share
	}
	dearest := 0
	for i, day := range t.week {
		if day.Topics[t.topic] > t.week[dearest].Topics[t.topic] {
			dearest = i
		}
	}
	return slices.Delete(slices.Clone(t.week), dearest, dearest+1).shareOf(t.topic)
}

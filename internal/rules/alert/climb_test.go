package alert

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// monday is the first day of every made-up history.
const monday = spend.Instant(1_790_553_600_000)

// team generates a team's spend. dayNoise and weekNoise are standard deviations of a logarithm.
type team struct {
	random              *rand.Rand
	dayNoise, weekNoise float64
	days                []Day
	weeks               int
}

func newTeam(seed uint64, dayNoise, weekNoise float64) *team {
	return &team{random: rand.New(rand.NewPCG(seed, 1)), dayNoise: dayNoise, weekNoise: weekNoise}
}

func (tm *team) noise(size float64) float64 {
	return math.Exp(size*tm.random.NormFloat64() - size*size/2)
}

// addWeek adds a week of about $1,000, of which about a percentage is side calls.
func (tm *team) addWeek(percent float64) {
	percent *= tm.noise(tm.weekNoise)
	for i, dollars := range []float64{190, 190, 190, 190, 190, 25, 25} {
		bill := dollars * tm.noise(0.3)
		side := bill * min(percent/100*tm.noise(tm.dayNoise), 1)
		tm.days = append(tm.days, dayOf(7*tm.weeks+i, part{spend.PurposeMain, bill - side}, part{"agent_summary", side}))
	}
	tm.weeks++
}

type part struct {
	purpose string
	dollars float64
}

func dayOf(number int, parts ...part) (day Day) {
	for _, p := range parts {
		labels := spend.Labels{spend.Purpose: p.purpose, spend.Model: "claude-opus-4-6"}
		day.Add(monday+spend.Instant(number)*spend.Instant(DayLength.Milliseconds())+1, &labels, spend.Money(p.dollars*1e9))
	}
	return day
}

// live takes the first week as the baseline, and checks each later week as it is added.
// It returns the weeks, numbered from 1, in which a climb fired an alert.
func (tm *team) live(percents ...float64) (warned []int) {
	tm.addWeek(percents[0])
	c := History{Baseline: tm.days[6], MinAmount: DefaultMinAmount}
	for _, percent := range percents[1:] {
		c.From = days(tm.days).last().Start
		tm.addWeek(percent)
		c.Days = tm.days
		for _, a := range Judge(c) {
			c.Fired = append(c.Fired, a)
			if a.Kind == KindClimbing {
				warned = append(warned, tm.weeks)
			}
		}
	}
	return warned
}

func TestRatesOfWarnings(t *testing.T) {
	climb := []float64{3.5, 5, 7.3, 11.8, 16}
	steady := []float64{5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5}
	slow := []float64{3.5, 4, 4.5, 5.1, 5.8, 6.6, 7.5, 8.5, 9.6, 10.9, 12.4, 14.1, 16}
	for _, c := range []struct {
		name                string
		percents            []float64
		dayNoise, weekNoise float64
		byWeek              int
		least, most         float64
	}{
		{"a climb", climb, 0, 0, 3, 1, 1},
		{"a climb, noisy days", climb, 0.15, 0, 3, 0.95, 1},
		{"a climb, very noisy days", climb, 0.3, 0, 3, 0.7, 1},
		{"a climb, very noisy days, a week on", climb, 0.3, 0, 4, 0.98, 1},
		{"a climb after a steady month", append([]float64{3.5, 3.5, 3.5}, climb...), 0.15, 0.05, 6, 0.9, 1},
		{"a climb over three months", slow, 0.15, 0, 9, 0.9, 1},
		{"steady, noisy days", steady, 0.15, 0, 13, 0, 0},
		{"steady, very noisy days", steady, 0.3, 0, 13, 0, 0.05},
		{"steady, wild days", steady, 0.6, 0, 13, 0, 0.3},
		{"steady, noisy days and weeks", steady, 0.15, 0.1, 13, 0, 0.01},
		{"steady, very noisy days and weeks", steady, 0.3, 0.2, 13, 0, 0.25},
	} {
		const seeds = 200
		warned := 0
		for seed := range uint64(seeds) {
			if weeks := newTeam(seed, c.dayNoise, c.weekNoise).live(c.percents...); weeks != nil && weeks[0] <= c.byWeek {
				warned++
			}
		}
		rate := float64(warned) / seeds
		t.Logf("%s: %.1f%% warned by week %d", c.name, 100*rate, c.byWeek)
		if rate < c.least || rate > c.most {
			t.Errorf("%s: want from %g to %g", c.name, c.least, c.most)
		}
	}
}

func TestAClimbFiresOnce(t *testing.T) {
	if weeks := newTeam(1, 0.1, 0).live(3.5, 5, 7.3, 11.8, 16, 16, 16); len(weeks) != 1 {
		t.Errorf("warned in the weeks %v, want once", weeks)
	}
}

func TestAClimbInTheFirstImportFiresOnlyIfItGoesOn(t *testing.T) {
	for next, want := range map[float64]int{7.3: 0, 11.8: 1} {
		tm := newTeam(1, 0, 0)
		for _, percent := range []float64{3.5, 5, 7.3, next} {
			tm.addWeek(percent)
		}
		if got := Judge(History{Days: tm.days, Baseline: tm.days[20], MinAmount: DefaultMinAmount}); len(got) != want {
			t.Errorf("at %g%%: got %v, want %d", next, got, want)
		}
	}
}

func TestSideCallsClimbTogether(t *testing.T) {
	var history []Day
	for day := range 21 {
		each := []float64{0.9, 1.25, 1.85}[day/7]
		history = append(history, dayOf(day, part{"main", 100 - 4*each}, part{"a", each}, part{"b", each}, part{"c", each}, part{"d", each}))
	}
	got := Judge(History{Days: history, Baseline: history[6], MinAmount: DefaultMinAmount})
	if len(got) != 1 || !strings.Contains(got[0].Summary, "side calls") {
		t.Errorf("got %v, want one alert about all side calls", got)
	}
}

package bill

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

func TestTwoPeriodsCostWhatTheyCostAsOne(t *testing.T) {
	opening := spend.InstantOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	rapid.Check(t, func(t *rapid.T) {
		money := func(name string) spend.Money { return spend.Money(rapid.Int64Range(0, 50e9).Draw(t, name)) }
		var times []spend.Instant
		for _, hour := range slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.IntRange(0, 100*24), 3, 40, rapid.ID).Draw(t, "hours"))) {
			times = append(times, opening.Add(time.Duration(hour)*time.Hour))
		}
		var uses []Use
		for _, at := range times {
			uses = append(uses, Use{At: at, Cost: money("use"), Labels: spend.Labels{
				spend.Mode: rapid.SampledFrom([]string{spend.Automated, spend.Interactive}).Draw(t, "mode"),
				spend.User: rapid.SampledFrom([]string{"", "first", "second", "third"}).Draw(t, "user"),
			}})
		}
		term := Period{rapid.SampledFrom(times).Draw(t, "since"), math.MaxInt64}
		declared := Declared{
			Fixed:         []Cost{{Monthly: money("fixed"), Term: term}},
			Subscriptions: []Subscription{{Cost: Cost{Monthly: money("seat"), Term: term}, Seats: 2, Pool: new(money("pool"))}},
		}
		cost := func(from, to int) spend.Money {
			tally, used := declared.NewTally(), spend.Money(0)
			for _, u := range uses[:from] {
				tally.AddEarlier(&u)
			}
			for _, u := range uses[from:to] {
				tally.Add(&u)
				used += u.Cost
			}
			b := tally.Bill(Period{times[from], times[to]}, times[to], 0)
			covered := used - b.Now.Usage
			if len(b.Subscriptions) > 0 && b.Subscriptions[0].Value != covered {
				t.Fatalf("%s is not paid, and the value is %s", covered, b.Subscriptions[0].Value)
			}
			return b.Now.Total
		}
		last := len(times) - 1
		cut := rapid.IntRange(1, last-1).Draw(t, "cut")
		if whole, parts := cost(0, last), cost(0, cut)+cost(cut, last); whole != parts {
			t.Fatalf("%d as one, and %d in parts", whole, parts)
		}
	})
}

func TestPoolIsForecastAtThePaceSoFar(t *testing.T) {
	on := func(day int) spend.Instant { return spend.InstantOf(time.Date(2027, 4, day, 0, 0, 0, 0, time.UTC)) }
	declared := Declared{Subscriptions: []Subscription{{Cost: Cost{Term: Period{0, math.MaxInt64}}, Seats: 1, Pool: new(100 * spend.Dollar)}}}
	tally := declared.NewTally()
	tally.Add(&Use{At: on(3), Cost: 50 * spend.Dollar, Labels: spend.Labels{spend.Mode: spend.Automated}})
	b := tally.Bill(Period{on(1), on(12)}, on(11), 0)
	// $5 a day, for 30 days.
	if pool := b.Subscriptions[0].Pools[0]; pool.Forecast != 150*spend.Dollar || pool.ForecastOverage != 50*spend.Dollar ||
		*pool.RunsOut != "2027-04-21" || b.Now.Total != 0 {
		t.Errorf("the bill is %s, and the pool %+v runs out on %s", b.Now.Total, pool, *pool.RunsOut)
	}
}

package bill

import (
	"cmp"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Pool is one user's automated use in one month, against what a seat covers.
type Pool struct {
	Month string `json:"month"`
	// User is empty for the use that names none.
	User string      `json:"user"`
	Size spend.Money `json:"size_usd"`
	Used spend.Money `json:"used_usd"`
	// Forecast is the whole month's use at the pace so far, and ForecastOverage
	// the part of it that will be billed.
	Forecast        spend.Money `json:"forecast_usd"`
	ForecastOverage spend.Money `json:"forecast_overage_usd"`
	// RunsOut is the day on which the pool ran out or will, if that is in its month.
	RunsOut *string `json:"runs_out_on"`
}

// pools are a subscription's in one month, by user.
type pools map[string]*Pool

// drawPools returns the period's automated use that passes the pools, and how
// those of its last month stand.
func (c *covered) drawPools(period Period, now spend.Instant) (overage spend.Money, latest []Pool) {
	type monthly struct {
		draws   []draw
		earlier int // how many of them came before the period
	}
	months := map[Period]monthly{}
	for i, d := range c.draws {
		month := monthOf(d.at)
		m := months[month]
		m.draws = append(m.draws, d)
		if i < c.earlier {
			m.earlier++
		}
		months[month] = m
	}
	for _, m := range months {
		overage += c.fill(m.draws).overage() - c.fill(m.draws[:m.earlier]).overage()
	}

	last := monthOf(min(period.End, c.Term.End) - 1)
	latest = []Pool{}
	for _, pool := range c.fill(months[last].draws) {
		pool.forecast(last.within(c.Term), min(now, period.End))
		latest = append(latest, *pool)
	}
	slices.SortFunc(latest, func(a, b Pool) int { return cmp.Or(cmp.Compare(b.Used, a.Used), cmp.Compare(a.User, b.User)) })
	return overage, latest
}

// fill draws one month's uses from its pools. Users take a seat each as they
// come, and the use that names no user has the seats that are left.
func (s Subscription) fill(draws []draw) pools {
	all, free := pools{}, s.Seats
	for _, d := range draws {
		if user := d.user; all[user] == nil {
			all[user] = &Pool{Month: d.at.Time().Format("2006-01"), User: user}
			if user != "" && free > 0 {
				all[user].Size, free = *s.Pool, free-1
			}
		}
	}
	if unnamed := all[""]; unnamed != nil {
		unnamed.Size = *s.Pool * spend.Money(free)
	}
	for _, d := range draws {
		pool := all[d.user]
		pool.Used += d.cost
		if pool.Used >= pool.Size && pool.RunsOut == nil {
			pool.RunsOut = day(d.at)
		}
	}
	return all
}

func (all pools) overage() (sum spend.Money) {
	for _, pool := range all {
		sum += max(pool.Used-pool.Size, 0)
	}
	return sum
}

// forecast carries the pace so far on to the month's end, as a budget's does.
func (p *Pool) forecast(month Period, now spend.Instant) {
	p.Forecast = limit.Forecast(p.Used, month.Start, month.End, now)
	p.ForecastOverage = max(p.Forecast-p.Size, 0)
	if out := limit.RunsOut(p.Size, p.Used, month.Start, month.End, now); out != 0 && p.RunsOut == nil {
		p.RunsOut = day(out)
	}
}

func day(at spend.Instant) *string { return new(at.Time().Format(time.DateOnly)) }

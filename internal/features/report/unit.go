package report

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/bill"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// UnitCosts is a period's whole bill, and what a user and a run cost.
type UnitCosts struct {
	Start time.Time `json:"period_start"`
	End   time.Time `json:"period_end"`
	bill.Bill
	// Usage is all of it at its prices, whether or not a seat covers it.
	Usage Sum `json:"usage"`
	// ByModel is there to name the models whose prices are unsure.
	ByModel *Table `json:"-"`
}

// UnitCosts puts what is declared beside the usage. The period begins on the
// day of the first call unless the query says when, and ends with today at the latest.
func (r *Reader) UnitCosts(ctx context.Context, q Query, declared bill.Declared) (u UnitCosts, err error) {
	if len(q.Where) > 0 {
		return u, fault.Invalid("fixed costs and seats belong to the whole workspace; ask without a filter, and with a key that has no labels")
	}
	zone := q.Now.Location()
	q.Until = min(q.Until, spend.StartOfDay(q.Now.Year(), q.Now.Month(), q.Now.Day()+1, zone))
	if q.Since >= q.Until {
		return u, fault.Invalid("the period has not begun; give one that begins today or earlier")
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := NewView(tx, q)
		tally := declared.NewTally()
		whole := newGrouping(&q)
		byModel := newGrouping(&q, "model")
		first := q.Until - 1
		if err := v.tallyEarlier(tally); err != nil {
			return err
		}
		err := v.Scan(nil, func(l *Line) {
			first = min(first, l.Quarter)
			whole.add(l)
			byModel.add(l)
			tally.Add(v.useOf(l))
		})
		if err != nil {
			return err
		}
		if v.Since == 0 {
			year, month, day := first.Time().In(zone).Date()
			v.Since = spend.StartOfDay(year, month, day, zone)
		}
		u.Start = v.Since.Time().In(zone)
		u.End = v.Until.Time().In(zone)
		if u.Start.AddDate(bill.MaxYears, 0, 0).Before(u.End) {
			return fault.Invalid("monthly costs are added up over at most %d years; begin the period later", bill.MaxYears)
		}
		period := bill.Period{Start: bill.Wall(v.Since, zone), End: bill.Wall(v.Until, zone)}
		u.Bill = tally.Bill(period, bill.Wall(spend.InstantOf(v.Now), zone), v.finishedRuns())
		u.Usage = whole.total()
		u.ByModel = byModel.table(u.Usage, Page{})
		return v.Index.Err()
	})
	return u, err
}

// tallyEarlier adds the usage in the period's first month before its start.
func (v *View) tallyEarlier(tally *bill.Tally) error {
	before, zone := v.Query, v.Now.Location()
	year, month, _ := v.Since.Time().In(zone).Date()
	before.Since, before.Until = max(spend.StartOfDay(year, month, 1, zone), 0), v.Since
	if before.Since >= before.Until {
		return nil
	}
	return NewView(v.Tx, before).Scan(nil, func(l *Line) { tally.AddEarlier(v.useOf(l)) })
}

func (v *View) useOf(l *Line) *bill.Use {
	return &bill.Use{At: bill.Wall(l.Quarter, v.Now.Location()), Labels: l.Labels.Within(l.RunLabels()), Cost: l.Totals.Cost}
}

// finishedRuns counts the roots that succeeded in the period.
func (v *View) finishedRuns() (n int64) {
	now := spend.InstantOf(v.Now)
	v.Index.Each(v.Workspace, func(run *store.Run) {
		if run.ParentRowID == 0 && run.Ended >= v.Since && max(run.Started, run.Ended) < v.Until && run.StateAt(now) == spend.Succeeded {
			n++
		}
	})
	return n
}

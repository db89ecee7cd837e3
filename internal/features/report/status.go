package report

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Status is what a status line shows.
type Status struct {
	Run   spend.Money `json:"run_usd"` // with its subagents
	Today spend.Money `json:"today_usd"`
	// Burn is the pace of all runs together over about the last hour.
	Burn spend.Money `json:"burn_usd_per_hour"`
	// RunEstimated and UnpricedCalls qualify Run.
	RunEstimated  spend.Money `json:"run_estimated_usd"`
	UnpricedCalls int64       `json:"unpriced_calls"`
}

// Status returns the status of a run, which need not be known yet.
func (r *Reader) Status(ctx context.Context, q Query, key spend.RunKey) (status Status, err error) {
	now := spend.InstantOf(q.Now)
	year, month, day := q.Now.Date()
	today := spend.StartOfDay(year, month, day, q.Now.Location())
	// The window opens with a quarter, so that no call need be read.
	window := now.Add(store.Quarter - time.Hour).Truncate(store.Quarter)
	q.Since, q.Until = min(today, window), spend.StartOfDay(year, month, day+1, q.Now.Location())

	err = r.db.Read(ctx, func(tx *store.Tx) error {
		var recent spend.Money
		err := NewView(tx, q).Scan(nil, func(l *Line) {
			if l.Quarter >= today {
				status.Today += l.Totals.Cost
			}
			if l.Quarter >= window && l.Quarter <= now {
				recent += l.Totals.Cost
			}
		})
		if err != nil {
			return err
		}
		status.Burn = spend.Money(float64(recent) / now.Sub(window).Hours())

		tree, err := treeTotals(tx, q.Workspace, key)
		status.Run = tree.Cost
		status.RunEstimated = tree.Estimated
		status.UnpricedCalls = tree.UnpricedCalls
		return err
	})
	return status, err
}

func treeTotals(tx *store.Tx, workspace string, key spend.RunKey) (totals spend.Totals, err error) {
	named, err := tx.RunsNamed(workspace, []string{key.ID})
	if err != nil {
		return totals, err
	}
	for _, run := range named {
		if run.RunKey != key {
			continue
		}
		below, err := tx.Descendants([]int64{run.RowID})
		if err != nil {
			return totals, err
		}
		for _, member := range append(below, run) {
			totals.Add(member.Totals)
		}
	}
	return totals, nil
}

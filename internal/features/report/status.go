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
	// Burn is the hourly rate of all runs together, over about the last hour.
	Burn spend.Money `json:"burn_usd_per_hour"`
	// RunEstimated is the estimated part of Run, and UnpricedCalls counts the calls missing from it.
	RunEstimated  spend.Money `json:"run_estimated_usd"`
	UnpricedCalls int64       `json:"unpriced_calls"`
}

// Status returns the status of a run, which need not be stored yet.
func (r *Reader) Status(ctx context.Context, q Query, key spend.RunKey) (status Status, err error) {
	now := spend.InstantOf(q.Now)
	year, month, day := q.Now.Date()
	today := spend.StartOfDay(year, month, day, q.Now.Location())
	// The window starts at a whole quarter, so that the rollups are enough and no call is read.
	window := now.Add(store.Quarter - time.Hour).Truncate(store.Quarter)
	q.Since = min(today, window)
	q.Until = spend.StartOfDay(year, month, day+1, q.Now.Location())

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

		_, tree, err := treeTotals(tx, q.Workspace, key)
		status.Run = tree.Cost
		status.RunEstimated = tree.Estimated
		status.UnpricedCalls = tree.UnpricedCalls
		return err
	})
	return status, err
}

// Spent is what a run and its descendants have spent.
type Spent struct {
	Calls         int64       `json:"calls"`
	Cost          spend.Money `json:"cost_usd"`
	Estimated     spend.Money `json:"estimated_usd"`
	UnpricedCalls int64       `json:"unpriced_calls"`
}

// SpentUnder returns the totals of a run's tree. It subtracts what sessions had
// already spent when they were resumed under the run.
func (r *Reader) SpentUnder(ctx context.Context, workspace string, key spend.RunKey) (Spent, error) {
	return store.ReadValue(ctx, r.db, func(tx *store.Tx) (Spent, error) {
		run, tree, err := treeTotals(tx, workspace, key)
		if err != nil || run == nil {
			return Spent{}, err
		}
		controls, err := tx.Controls().OfRuns([]int64{run.RowID})
		if control := controls[run.RowID]; control != nil {
			tree.Calls -= control.CarriedCalls
			tree.Cost -= control.CarriedCost
		}
		return Spent{tree.Calls, tree.Cost, min(tree.Estimated, tree.Cost), min(tree.UnpricedCalls, tree.Calls)}, err
	})
}

// treeTotals returns a run, or nil if there is none, and its totals with those of its descendants.
func treeTotals(tx *store.Tx, workspace string, key spend.RunKey) (run *store.Run, totals spend.Totals, err error) {
	run, err = RunByKey(tx, workspace, key)
	if err != nil || run == nil {
		return nil, totals, err
	}
	descendants, err := tx.Runs().Descendants([]int64{run.RowID})
	for _, member := range append(descendants, run) {
		totals.Add(member.Totals)
	}
	return run, totals, err
}

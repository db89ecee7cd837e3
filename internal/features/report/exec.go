package report

import (
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Spent is what was spent under a run.
type Spent struct {
	Calls         int64       `json:"calls"`
	Cost          spend.Money `json:"cost_usd"`
	Estimated     spend.Money `json:"estimated_usd"`
	UnpricedCalls int64       `json:"unpriced_calls"`
}

// SpentUnder returns the totals of a run's tree, less what its sessions had
// spent before they were resumed there.
func (r *Reader) SpentUnder(ctx context.Context, workspace string, key spend.RunKey) (s Spent, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		tree, err := treeTotals(tx, workspace, key)
		if err != nil {
			return err
		}
		named, err := tx.RunsNamed(workspace, []string{key.ID})
		if err != nil {
			return err
		}
		controls, err := tx.Controls(store.RowIDs(slices.DeleteFunc(named, func(run *store.Run) bool { return run.RunKey != key })))
		for _, control := range controls {
			tree.Calls = tree.Calls - control.CarriedCalls
			tree.Cost = tree.Cost - control.CarriedCost
		}
		s = Spent{tree.Calls, tree.Cost, min(tree.Estimated, tree.Cost), min(tree.UnpricedCalls, tree.Calls)}
		return err
	})
	return s, err
}

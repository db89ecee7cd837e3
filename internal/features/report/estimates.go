package report

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Estimates is how good the estimates of runs were, by agent, the dearest first.
type Estimates struct {
	Agents []EstimateRow `json:"estimates"`
}

// EstimateRow compares an agent's estimates with what its runs and their
// children came to. Only runs that succeeded count, as the others were cut short.
type EstimateRow struct {
	Agent string `json:"agent"`
	Runs  int64  `json:"runs"`
	// FromHistory counts the estimates that gasto made, and not the caller.
	FromHistory int64       `json:"from_history"`
	Estimate    spend.Money `json:"estimate_usd"`
	Cost        spend.Money `json:"cost_usd"`
	// Over counts the runs that cost more than their estimate.
	Over int64 `json:"over_estimate"`
	// MedianError is the distance from a run's estimate to its cost, as a share
	// of the cost. It is nil if no run cost anything.
	MedianError *float64 `json:"median_error"`

	misses []float64
}

// Estimates compares estimates with final costs, for the runs that a query selects.
func (r *Reader) Estimates(ctx context.Context, q Query) (all Estimates, err error) {
	rows := map[string]*EstimateRow{}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := NewView(tx, q)
		runs, err := v.selectRuns(RunChoice{State: string(spend.Succeeded), declared: true})
		if err != nil {
			return err
		}
		published, publishErr := v.Publish(runs)
		controls, err := tx.Controls(store.RowIDs(runs))
		for i, run := range published {
			if control := controls[runs[i].RowID]; control != nil && control.EstimatedBy != "" {
				rows[run.Agent] = cmp.Or(rows[run.Agent], &EstimateRow{Agent: run.Agent})
				rows[run.Agent].add(control, run.TreeCost)
			}
		}
		return cmp.Or(publishErr, err)
	})
	all.Agents = []EstimateRow{}
	for _, row := range rows {
		if n := len(row.misses); n > 0 {
			slices.Sort(row.misses)
			row.MedianError = new((row.misses[(n-1)/2] + row.misses[n/2]) / 2)
		}
		all.Agents = append(all.Agents, *row)
	}
	slices.SortFunc(all.Agents, func(a, b EstimateRow) int { return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Agent, b.Agent)) })
	return all, err
}

func (row *EstimateRow) add(control *store.Control, cost spend.Money) {
	row.Runs = row.Runs + 1
	row.Estimate = row.Estimate + control.Estimate
	row.Cost = row.Cost + cost
	if control.EstimatedBy == "history" {
		row.FromHistory++
	}
	if cost > control.Estimate {
		row.Over++
	}
	if cost > 0 {
		row.misses = append(row.misses, math.Abs(float64(control.Estimate-cost))/float64(cost))
	}
}

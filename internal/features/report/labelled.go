package report

import (
	"context"
	"math"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// EachLabelled streams a workspace's whole bill in order of time, for a caller
// that sums it in bounded memory. Where a part of the bill lacks a label, its
// run's holds. The arguments are valid only during the visit.
func (r *Reader) EachLabelled(ctx context.Context, workspace string, visit func(own, run *spend.Labels, totals *spend.Totals)) error {
	return r.db.Read(ctx, func(tx *store.Tx) error {
		return NewView(tx, Query{Workspace: workspace, Until: math.MaxInt64}).Scan(nil, func(l *Line) { visit(l.Labels, l.RunLabels(), &l.Totals) })
	})
}

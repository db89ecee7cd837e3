package report

import (
	"cmp"
	"context"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Span returns the first and the last quarter of an hour in which a query selects
// spend, or zeros.
func (r *Reader) Span(ctx context.Context, q Query) (first, last spend.Instant, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) (err error) {
		v := newView(tx, q)
		if !v.narrows() {
			first, last, err = tx.RollupsSpan(q.Workspace)
			return err
		}
		return v.scan(nil, func(l *line) { first, last = cmp.Or(first, l.quarter), l.quarter })
	})
	return first, last, err
}

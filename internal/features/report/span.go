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
		v := NewView(tx, q)
		if !v.Narrows() {
			first, last, err = tx.RollupsSpan(q.Workspace)
			return err
		}
		return v.Scan(nil, func(l *Line) { first, last = cmp.Or(first, l.Quarter), l.Quarter })
	})
	return first, last, err
}

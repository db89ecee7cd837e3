package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// RepriceOneBlock takes the smallest step of a repricing.
func (m *Meter) RepriceOneBlock(ctx context.Context) (store.Repricing, error) {
	return store.WriteValue(ctx, m.db, func(tx *store.Tx) (store.Repricing, error) { return m.repriceStep(tx, 1) })
}

package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// RepriceOneBlock takes the smallest step of a repricing.
func (m *Meter) RepriceOneBlock(ctx context.Context) (store.Repricing, error) {
	return store.WriteValue(ctx, m.db, func(tx *store.Tx) (store.Repricing, error) { return m.repriceStep(tx, 1) })
}

// FinishRepricingWithRestarts begins the repricing again after every second step, while goOn returns true.
func (m *Meter) FinishRepricingWithRestarts(ctx context.Context, goOn func() bool) error {
	restart := true
	return m.continueRepricing(ctx, func() bool {
		restart = !restart
		return goOn() && (!restart || m.db.Write(ctx, beginRepricing) == nil)
	})
}

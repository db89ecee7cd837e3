package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// Remember keeps what a report has worked out, for the next one.
func (m *Meter) Remember(ctx context.Context, memos []store.Memo) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		for _, memo := range memos {
			if err := tx.SaveMemo(memo); err != nil {
				return err
			}
		}
		return nil
	})
}

package meter

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// settleAfter is when a quarter's calls have mostly arrived.
	settleAfter = 15 * time.Minute
	// packTurn is about the longest that packing keeps other writes waiting.
	packTurn = 20 * time.Millisecond
)

// Pack makes the copies from which reports read a long history quickly. No
// answer depends on it, and with nothing to do it writes nothing.
func (m *Meter) Pack(ctx context.Context) error {
	var due []store.Extent
	err := m.db.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = tx.Unpacked(m.now().Add(-settleAfter))
		return err
	})
	for err == nil && len(due) > 0 {
		err = m.db.Write(ctx, func(tx *store.Tx) error {
			for start := time.Now(); len(due) > 0 && time.Since(start) < packTurn; due = due[1:] {
				if err := tx.Pack(due[0]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return err
}

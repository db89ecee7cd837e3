package meter

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/store"
)

// servingLockWait is longer than any step of gasto's own imports, and short
// enough that a caller hears of a stuck database at once.
const servingLockWait = 5 * time.Second

// PrepareToServe makes writes give up soon on a lock that another process holds.
func (m *Meter) PrepareToServe() { m.db.SetLockWait(servingLockWait) }

// Locked reports whether writes now fail because another process holds the lock.
func (m *Meter) Locked() bool { return m.db.Locked() }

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
		due, err = tx.Unpacked(m.Now().Add(-settleAfter))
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

// Warm builds what lets this process record into a long history about as fast
// as into a short one. It changes nothing, and is soon done if nothing is due.
func (m *Meter) Warm(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = m.db.Write(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.BuildSieves()
			return err
		})
	}
	return err
}

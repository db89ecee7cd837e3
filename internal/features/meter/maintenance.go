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

// callsBesideGateway is how many calls take about as long to write as a step of a repricing.
const callsBesideGateway = 256

// CallsPerStep returns how many calls one write of long work should have at most. It is
// zero, for no limit, unless a gateway uses the database, because large writes are faster.
func (m *Meter) CallsPerStep(ctx context.Context) (int, error) {
	return store.ReadValue(ctx, m.db, func(tx *store.Tx) (int, error) {
		gateways, err := tx.Holders().List()
		if len(gateways) == 0 {
			return 0, err
		}
		return callsBesideGateway, err
	})
}

const (
	// cacheAfter is how long after a quarter of an hour most of its calls have arrived.
	cacheAfter = 15 * time.Minute
	// maxCacheWrite is about the longest that building the cache keeps other writes waiting.
	maxCacheWrite = 20 * time.Millisecond
)

// BuildReportCache builds the cache blocks from which reports read a long history quickly. No
// answer depends on them, and with nothing to do it writes nothing.
func (m *Meter) BuildReportCache(ctx context.Context) error {
	due, err := store.ReadValue(ctx, m.db, func(tx *store.Tx) ([]store.CacheRange, error) {
		return tx.Cache().Missing(m.Now().Add(-cacheAfter))
	})
	for err == nil && len(due) > 0 {
		err = m.db.Write(ctx, func(tx *store.Tx) error {
			for start := time.Now(); len(due) > 0 && time.Since(start) < maxCacheWrite; due = due[1:] {
				if err := tx.Cache().Build(due[0]); err != nil {
					return err
				}
			}
			return nil
		})
		if len(due) > 0 {
			m.db.Yield()
		}
	}
	return err
}

// BuildBloomFilters builds the Bloom filters with which this process records into a long history
// about as fast as into a short one. It changes no data, and is quick if they are built.
func (m *Meter) BuildBloomFilters(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = store.WriteValue(ctx, m.db, func(tx *store.Tx) (bool, error) {
			return tx.CallIndex().BuildFilters()
		})
	}
	return err
}

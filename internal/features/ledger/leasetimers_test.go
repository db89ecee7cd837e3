package ledger

import (
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

func TestALeaseEndsOnlyWhileTheDatabaseIsReachable(t *testing.T) {
	pgtest.Need(t)
	db, err := openDB(t)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, db.Close()) })
	m, err := newFixture(t.Context(), db, listPrices)
	succeed(t, err)
	now := time.Now()
	m.SetClock(func() time.Time { return now })
	write := func(change func(*store.Tx) error) { succeed(t, db.Write(t.Context(), change)) }
	watch := func(span, step time.Duration) (listed bool) {
		for end := now.Add(span); now.Before(end); now = now.Add(step) {
			succeed(t, m.CatchUp(t.Context()))
		}
		write(func(tx *store.Tx) (err error) {
			listed, _, err = tx.Holders().Lookup(1)
			return err
		})
		return listed
	}

	lease := spend.InstantOf(now.Add(-time.Hour)) // by a clock that is far behind
	write(func(tx *store.Tx) error {
		return tx.Holders().Add(store.Holder{ID: 1, Machine: "elsewhere", LeaseUntil: lease})
	})
	for range 5 {
		if !watch(gateLease/3, time.Second) || !watch(3*time.Hour, time.Hour) {
			t.Fatal("a replica that renews its lease whenever the database is there was taken for dead")
		}
		lease = lease.Add(time.Second)
		write(func(tx *store.Tx) error {
			return tx.Holders().Renew(1, lease)
		})
	}
	if !watch(gateLease-time.Second, time.Second) || watch(5*time.Second, time.Second) {
		t.Error("a silent replica was not taken for dead after one lease")
	}
}

func TestReadsAloneEndNoLease(t *testing.T) {
	var s leaseTimers
	holders, now := []store.Holder{{ID: 1, LeaseUntil: 1}}, spend.Instant(1)
	for range 1000 {
		now = now.Add(time.Second)
		s.overdue(holders, now, false)
	}
	if !s.overdue(holders, now, false)[1] || s.overdue(holders, now, true)[1] {
		t.Error("a lease that was not renewed while nobody could write must be overdue to a reader, but not to a writer")
	}
}

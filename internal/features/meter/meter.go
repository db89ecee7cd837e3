// Package meter is the one door for writes. It merges what the sources saw into
// calls, prices them, and keeps the totals in step, all in one transaction.
package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	_ "github.com/gasto-dev/gasto/internal/formats/client/registry" // declares the traits that merging needs
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Meter records spend. It is safe for concurrent use.
type Meter struct {
	db       *store.DB
	loadBook func() (*price.Book, error)
	book     atomic.Pointer[price.Book]
	clock    func() time.Time
	watchers watchers
	// openAccounts gives each posting its accounts.
	openAccounts func(*Posting) Accounts
	// offered is the fingerprint of the prices that RefreshPrices last shared.
	offered atomic.Value
}

// New returns a meter whose history is priced as loadBook's prices say. It
// loads them again whenever another process turns out to have used other ones.
func New(ctx context.Context, db *store.DB, loadBook func() (*price.Book, error),
	openAccounts func(*Posting) Accounts,
) (*Meter, error) {
	book, err := loadBook()
	if err != nil {
		return nil, err
	}
	m := &Meter{db: db, loadBook: loadBook, openAccounts: openAccounts}
	m.clock = func() time.Time { return time.Now().Add(db.Skew()) }
	m.book.Store(book)

	var pricedWith string
	err = db.Read(ctx, func(tx *store.Tx) (err error) {
		pricedWith, err = tx.Setting(pricesSetting)
		return err
	})
	switch {
	case err != nil || pricedWith == "" || pricedWith == book.Fingerprint():
	case db.Shared():
		err = m.joinPrices(ctx)
	default:
		err = db.Write(ctx, m.usePrices)
	}
	return m, err
}

// DB returns the database, for the features that are built on the meter.
func (m *Meter) DB() *store.DB { return m.db }

// Book returns the prices in use.
func (m *Meter) Book() *price.Book { return m.book.Load() }

// SetClock replaces the wall clock, before the meter is used.
func (m *Meter) SetClock(clock func() time.Time) { m.clock = clock }

// Now returns the time by the database's clock.
func (m *Meter) Now() spend.Instant { return spend.InstantOf(m.clock()) }

// Post makes changes to one workspace in one transaction, at one reading of
// the clock. If change fails, nothing has changed.
func (m *Meter) Post(ctx context.Context, workspace string, change func(*Posting) error) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		if err := m.Prepare(tx); err != nil {
			return err
		}
		return m.apply(tx, workspace, change)
	})
}

// posted is the transaction of post for a change that only records spend, and so
// need not wait for the backlog.
func (m *Meter) posted(workspace string, change func(*Posting) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if err := m.usePrices(tx); err != nil {
			return err
		}
		return m.apply(tx, workspace, change)
	}
}

func (m *Meter) apply(tx *store.Tx, workspace string, change func(*Posting) error) error {
	p := m.newPosting(tx, workspace)
	if err := change(p); err != nil || p.Err != nil {
		return cmp.Or(p.Err, err)
	}
	return p.Save()
}

// Recorded counts what became of a batch's sightings.
type Recorded struct {
	New   int64 // calls that were not known
	Known int64 // sightings of calls that were
}

// ErrBadCall marks a batch that can never be recorded, however often it is sent.
var ErrBadCall = errors.New("bad call")

// Record puts a batch on disk, with the cursors that say where it was read, or
// fails and changes nothing. Recording anything again changes no total.
func (m *Meter) Record(ctx context.Context, workspace string, batch spend.Batch, cursors ...store.Cursor) (Recorded, error) {
	return m.record(ctx, m.db.Write, workspace, batch, cursors)
}

// RecordUnsynced is Record for a part of some logs that is not their last. It
// is on disk once that is, and a power cut before then only has it read again.
func (m *Meter) RecordUnsynced(ctx context.Context, workspace string, batch spend.Batch, cursors ...store.Cursor) (Recorded, error) {
	return m.record(ctx, m.db.WriteUnsynced, workspace, batch, cursors)
}

func (m *Meter) record(ctx context.Context, write func(context.Context, func(*store.Tx) error) error,
	workspace string, batch spend.Batch, cursors []store.Cursor,
) (recorded Recorded, err error) {
	if err := checkBatch(batch); err != nil {
		return recorded, err
	}
	namePayers(batch)
	err = write(ctx, m.posted(workspace, func(p *Posting) (err error) {
		if recorded, err = p.recordWithinRoom(batch); err != nil {
			return err
		}
		for _, cursor := range cursors {
			if err := p.Tx.SaveCursor(cursor); err != nil {
				return err
			}
		}
		return nil
	}))
	return recorded, err
}

func checkBatch(batch spend.Batch) error {
	for _, s := range batch.Sightings {
		if s.Key == "" || s.Run.ID == "" || s.At <= 0 {
			return fmt.Errorf("%w from %s: it lacks its key, its run or its time", ErrBadCall, s.Source)
		}
		if err := s.Usage.Check(spend.MaxTotalsCount); err != nil {
			return fmt.Errorf("%w %s: %w", ErrBadCall, s.Key, err)
		}
	}
	return nil
}

func (p *Posting) recordWithinRoom(batch spend.Batch) (Recorded, error) {
	recorded, err := p.Record(batch)
	if err != nil {
		return recorded, err
	}
	if err := p.CheckOverflow(); err != nil {
		return recorded, fmt.Errorf("%w: %w", ErrBadCall, err)
	}
	return recorded, nil
}

package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// ErrLocked is returned by a write that gave up waiting for another process's write lock.
var ErrLocked = errors.New("another process holds the database's write lock")

// lockWait limits how long a server's writes wait for other processes.
type lockWait struct {
	// limit is a time.Duration. It is zero for a command, which waits for up to busyTimeout.
	limit atomic.Int64

	mutex  sync.Mutex
	locked bool
	// gaveUp is closed when a write gives up, so that those queued
	// behind it do not each wait as long again.
	gaveUp chan struct{}
}

// SetLockWait bounds how long writes wait for another process's lock. They then
// fail with ErrLocked.
func (db *DB) SetLockWait(limit time.Duration) { db.lock.limit.Store(int64(limit)) }

// Locked reports whether the latest write gave up on another process's lock.
func (db *DB) Locked() bool {
	db.lock.mutex.Lock()
	defer db.lock.mutex.Unlock()
	return db.lock.locked
}

func (w *lockWait) whenGivenUp() <-chan struct{} {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.gaveUp == nil {
		w.gaveUp = make(chan struct{})
	}
	return w.gaveUp
}

func (w *lockWait) setLocked(locked bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.locked = locked
	if locked && w.gaveUp != nil {
		close(w.gaveUp)
		w.gaveUp = nil
	}
}

// takeLock begins a write on the writer's connection.
func (db *DB) takeLock(ctx context.Context, unsynced bool) error {
	limit := time.Duration(db.lock.limit.Load())
	if limit == 0 {
		return db.engine.beginWrite(&Tx{ctx: ctx, connection: db.writer}, unsynced)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := db.engine.beginWrite(&Tx{ctx: limited, connection: db.writer}, unsynced)
	switch {
	case err == nil:
		db.lock.setLocked(false)
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && !errors.Is(err, errNoConnection):
		db.lock.setLocked(true)
		return db.lockedError()
	}
	return err
}

func (db *DB) lockedError() error {
	return fmt.Errorf("%s: %w; wait for it to finish, or stop it", db.name, ErrLocked)
}

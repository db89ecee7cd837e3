package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// maxGroupAge is how long a transaction takes in more writes, and so about the
// most that the first of them waits for the others.
const maxGroupAge = 20 * time.Millisecond

// group is a transaction that several writes share, and so one sync to disk.
// Each write hands it to the next that is waiting, and the last commits it.
// Nobody waits for company: a write that is alone commits at once.
type group struct {
	begun               time.Time
	onCommit, onFailure []func()
	committed           bool
	// unsynced keeps it to its first write.
	unsynced bool

	ended chan struct{}
	err   error // set before ended is closed
}

// Write runs write as the only writer, and returns once its changes are on
// disk. If it fails, they are undone. Writes that wait together are committed
// together, and each sees those before it; one that fails fails no other.
// After ErrInDoubt its changes may or may not stand.
func (db *DB) Write(ctx context.Context, write func(*Tx) error) error {
	return db.write(ctx, false, write)
}

// WriteUnsynced is Write, but need not wait for the disk. A power cut may undo
// its changes, until a later Write that changes something has returned.
func (db *DB) WriteUnsynced(ctx context.Context, write func(*Tx) error) error {
	return db.write(ctx, !db.Shared(), write)
}

func (db *DB) write(ctx context.Context, unsynced bool, write func(*Tx) error) (err error) {
	// Many writes run outside any request, where a panic would end a whole server.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	var g *group
	first := false
	select {
	case g = <-db.joining:
	case db.writing <- struct{}{}:
		if err := db.begin(ctx, unsynced); err != nil {
			<-db.writing
			return db.explain(err)
		}
		g = &group{begun: time.Now(), unsynced: unsynced, ended: make(chan struct{})}
		first = true
	case <-db.lock.whenGivenUp():
		return db.lockedError()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := db.take(ctx, g, first, write); err != nil {
		return db.explain(err)
	}
	<-g.ended
	return db.explain(g.err)
}

// begin takes the database's lock, unless ctx ends while another process has it.
func (db *DB) begin(ctx context.Context, unsynced bool) (err error) {
	kept := db.writer != nil
	if !kept {
		if db.writer, err = db.connect(ctx, true); err != nil {
			return err
		}
	}
	if err = db.takeLock(ctx, unsynced); err == nil {
		err = db.resolve(&Tx{ctx: ctx, connection: db.writer})
	}
	if err == nil || !db.Shared() { // where SQLite fails, it has begun nothing
		return err
	}
	db.rollBack()
	if kept && errors.Is(err, errAway) { // the server may be back since it hung up
		return db.begin(ctx, unsynced)
	}
	return err
}

func (db *DB) rollBack() {
	if db.writer.control("ROLLBACK") != nil { // which closing does too
		db.writer.link.close()
		db.writer = nil
	}
}

var (
	errAbandoned = errors.New("a write was abandoned")
	errPanic     = errors.New("a write failed through a fault in gasto")
)

// take runs a write in its turn, and passes the turn on, also after a panic.
func (db *DB) take(ctx context.Context, g *group, first bool, write func(*Tx) error) (err error) {
	c := db.writer
	db.writes++
	tx := &Tx{ctx: ctx, connection: c}
	if !first { // the first has nobody's changes to spare, and a savepoint copies every page that it alters
		if err := c.link.exec("SAVEPOINT one", nil); err != nil {
			db.end(g, err)
			return err
		}
	}

	err = errAbandoned
	defer func() {
		var lost error // the whole transaction, that is
		if err == nil {
			g.onCommit = append(g.onCommit, tx.onCommit...)
			g.onFailure = append(g.onFailure, tx.onFailure...)
		} else if undo(tx.onFailure); first || c.control("ROLLBACK TO one") != nil {
			// SQLite drops it all when the disk is full. The others must not take
			// this write's error for their own refusal.
			lost = errors.New("the write was undone: " + err.Error())
		}
		if lost == nil && !first {
			lost = c.link.exec("RELEASE one", nil)
		}
		if lost != nil || !db.handOn(g) {
			db.end(g, lost)
		}
	}()
	c.pendingHolds = pendingHolds{} // a write that failed may have left some
	if err = write(tx); err == nil {
		err = tx.flushHolds()
	}
	return cmp.Or(err, c.link.flush())
}

// handOn gives the group to a write that is waiting, if there is one.
func (db *DB) handOn(g *group) bool {
	if g.unsynced || time.Since(g.begun) > maxGroupAge {
		return false
	}
	select {
	case db.joining <- g:
		return true
	default:
		return false
	}
}

// end commits the group unless it is lost, and lets the next one begin.
func (db *DB) end(g *group, lost error) {
	defer func() {
		close(g.ended)
		<-db.writing
	}()
	if g.err = lost; lost == nil {
		g.err = db.engine.commit(db.writer)
	}
	if g.err != nil {
		db.rollBack()
	}
	if lost == nil && errors.Is(g.err, errAway) {
		g.err = db.await(g)
	} else {
		g.tell(g.err == nil)
	}
}

// tell lets the group's writes know what became of it.
func (g *group) tell(committed bool) {
	g.committed = committed
	if !committed {
		undo(g.onFailure)
		return
	}
	for _, step := range g.onCommit {
		step()
	}
}

func undo(steps []func()) {
	for _, step := range slices.Backward(steps) {
		step()
	}
}

// OnCommit has a write do something once it is on disk, before its caller hears
// of it and before any later write begins. That must be quick, and must not write.
// After ErrInDoubt it is done late, if the write turns out to stand.
func (tx *Tx) OnCommit(committed func()) { tx.onCommit = append(tx.onCommit, committed) }

// OnFailure has a write undo a change in memory if its changes to the database
// are undone. The latest change is undone first, before any later write begins.
func (tx *Tx) OnFailure(undo func()) { tx.onFailure = append(tx.onFailure, undo) }

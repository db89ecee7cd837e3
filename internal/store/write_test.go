package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

func openAt(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Connect(context.Background(), pgtest.URL(t, path), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestWritesShareACommitButNotAFailure(t *testing.T) {
	const writes = 400
	db := openAt(t, filepath.Join(t.TempDir(), "gasto.db"))
	refused := errors.New("refused")
	var inMemory, commits, begunAtLastCommit int64 // all in the writers' turns
	var begun atomic.Int64
	var writers sync.WaitGroup
	for i := range writes {
		writers.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			told := false
			err := db.Write(ctx, func(tx *Tx) error {
				begun.Add(1)
				inMemory++
				tx.OnFailure(func() { inMemory-- })
				tx.OnCommit(func() {
					if told = true; begunAtLastCommit != begun.Load() {
						begunAtLastCommit, commits = begun.Load(), commits+1
					}
				})
				err := tx.Settings().Set(fmt.Sprint("write ", i), "done")
				switch i % 4 {
				case 1:
					return refused
				case 2:
					panic("a bug")
				case 3:
					cancel()
					return tx.Settings().Set("after its end", "done")
				}
				time.Sleep(100 * time.Microsecond) // lets the others queue, on any number of processors
				return err
			})
			if want := []error{nil, refused, errPanic, context.Canceled}[i%4]; !errors.Is(err, want) || told != (err == nil) {
				t.Errorf("write %d: %v, want %v; told of a commit: %t", i, err, want, told)
			}
		})
	}
	writers.Wait()

	if inMemory != writes/4 || commits > writes/8 {
		t.Errorf("%d writes stand in memory, after %d commits", inMemory, commits)
	}
	if err := db.Read(t.Context(), func(tx *Tx) error {
		for i := range writes {
			if value, err := tx.Settings().Get(fmt.Sprint("write ", i)); err != nil || (value != "") != (i%4 == 0) {
				return fmt.Errorf("write %d left %q: %w", i, value, err)
			}
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
}

func TestAWriteCanGiveUpOnAnotherProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	holder, waiter := openAt(t, path), openAt(t, path)
	write := func(tx *Tx) error { return tx.Settings().Set("by", "the waiter") }
	succeed(t, waiter.Write(t.Context(), write))
	err := holder.Write(t.Context(), func(*Tx) error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		return waiter.Write(ctx, write)
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while the lock was held: %v", err)
	}
	if waiter.writer == nil {
		t.Error("giving up cost the connection, with all that it had cached")
	}
	if err := waiter.Write(t.Context(), write); err != nil {
		t.Errorf("once it was free: %v", err)
	}
}

func TestAWriteIsSyncedWhateverWritesBesideIt(t *testing.T) {
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "gasto.db"))
	succeed(t, err)
	defer func() { _ = db.Close() }()
	const normal, full = 1, 2
	levelOf := func(write func(context.Context, func(*Tx) error) error) (level int) {
		if err := write(t.Context(), func(tx *Tx) error { return tx.get("SELECT synchronous FROM pragma_synchronous", nil, &level) }); err != nil {
			t.Error(err)
		}
		return level
	}
	if level := levelOf(db.WriteUnsynced); level != normal {
		t.Errorf("an unsynced write by itself ran at level %d", level)
	}
	var writers sync.WaitGroup
	for range 200 {
		writers.Go(func() { levelOf(db.WriteUnsynced) })
		writers.Go(func() {
			if level := levelOf(db.Write); level != full {
				t.Errorf("a write ran at level %d", level)
			}
		})
	}
	writers.Wait()
}

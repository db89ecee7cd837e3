package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A commit is due at this many calls, which is enough to spread its cost.
	commitCalls = 1536
	// It is also due after this long, so that a process that is always stopped
	// early, as a status line may be, still gets through a long history.
	commitAfter = 250 * time.Millisecond
	// Readers go on during a commit until this many calls wait for the next.
	maxWaitingCalls = 2 * commitCalls
)

// chunk is a part of a file, with the cursor that stands after it.
type chunk struct {
	batch  spend.Batch
	cursor meter.Cursor
	bytes  int64 // of the file, for the progress bar
}

// outbox gathers the readers' chunks into commits. The reader that finds a
// commit due makes it: a goroutine of its own would compete with the readers
// for a processor, and they would all wait for it.
type outbox struct {
	meter      *meter.Meter
	options    Options
	totalBytes int64

	gathering sync.Mutex
	batch     spend.Batch
	cursors   []meter.Cursor
	began     time.Time
	doneBytes int64

	committing sync.Mutex
	recorded   meter.Recorded
	committed  []meter.Cursor // without their progress
	// err stops all later commits: their cursors would pass over the lost calls.
	err error
}

// add takes a chunk after any commit that is due, so that the last commit, which
// alone waits for the disk, has something to write.
func (o *outbox) add(ctx context.Context, c chunk) error {
	err := o.commitIfDue(ctx)
	o.gathering.Lock()
	defer o.gathering.Unlock()
	o.batch.Append(c.batch)
	o.cursors = append(o.cursors, c.cursor)
	o.doneBytes += c.bytes
	if o.options.Progress != nil {
		o.options.Progress(o.doneBytes, o.totalBytes)
	}
	return err
}

func (o *outbox) commitIfDue(ctx context.Context) error {
	o.gathering.Lock()
	waiting := len(o.batch.Sightings)
	late := time.Since(o.began) > commitAfter
	o.gathering.Unlock()

	if waiting >= maxWaitingCalls {
		o.committing.Lock()
	} else if waiting < commitCalls && !late || !o.committing.TryLock() {
		return nil
	}
	defer o.committing.Unlock()
	return o.commit(ctx, o.meter.RecordUnsynced)
}

type recorder = func(context.Context, string, spend.Batch, ...meter.Cursor) (meter.Recorded, error)

// commit records all that was gathered. One goroutine calls it at a time.
func (o *outbox) commit(ctx context.Context, record recorder) error {
	o.gathering.Lock()
	batch, cursors := o.batch, o.cursors
	o.batch, o.cursors, o.began = spend.Batch{}, nil, time.Now()
	o.gathering.Unlock()
	if o.err != nil || cursors == nil {
		return o.err
	}

	var recorded meter.Recorded
	recorded, o.err = record(ctx, o.options.Workspace, batch, cursors...)
	o.recorded.New += recorded.New
	o.recorded.Known += recorded.Known
	for _, c := range cursors {
		c.Progress = nil
		o.committed = append(o.committed, c)
	}
	return o.err
}

// Package ingest finds the clients' logs, reads what is new in them, and
// records it together with how far it got.
package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
)

// maxReaders is as many as the commits, one at a time, can keep up with.
const maxReaders = 4

// Problem is a line that was passed over, or a file that could not be read.
type Problem struct {
	Path   string `json:"path"`
	Line   int64  `json:"line,omitempty"` // zero for the whole file
	Reason string `json:"reason"`
}

func (p Problem) String() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.Path, p.Reason)
	}
	return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Reason)
}

func unreadable(path string, err error) Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{Path: path, Reason: err.Error()}
}

// Result is what a pass over the logs came to.
type Result struct {
	meter.Recorded
	Files int // logs that were found
	// Unreadable are the files and folders that could not be read, and Foreign
	// the files that are no client's log.
	Unreadable, Foreign []Problem
	// BadLines counts the lines that were passed over in the logs that were
	// found, in this pass or an earlier one. Named has the first of each file.
	BadLines int64
	Named    []Problem
}

// Options say where a pass records, and whom it tells how far it has come.
type Options struct {
	Workspace string
	// Progress, if set, is told of the bytes read and of the bytes to read.
	Progress func(done, total int64)
}

// Read records what is new in the places' logs. A file that cannot be read is
// in the result, and is no error.
func Read(ctx context.Context, m *meter.Meter, places []Place, options Options) (Result, error) {
	found := finder{entered: map[string]bool{}}
	var walking sync.WaitGroup
	walking.Go(func() {
		for _, place := range places {
			found.find(place)
		}
	})
	cursors, err := m.Cursors(ctx)
	walking.Wait()
	if err != nil {
		return Result{}, err
	}

	p := &pass{meter: m, cursors: cursors, result: Result{Files: len(found.logs), Unreadable: found.problems}}
	p.outbox = outbox{meter: m, options: options, began: time.Now()}
	stale := slices.DeleteFunc(slices.Clone(found.logs), func(l log) bool {
		c := cursors[l.path]
		return c.Version == parserVersion && c.Size == l.size && c.ModifiedNanos == l.modifiedNanos
	})
	if len(stale) > 0 {
		if err := p.readAll(ctx, stale); err != nil {
			return p.result, err
		}
	}
	p.result.Files -= len(p.result.Foreign)
	slices.SortFunc(p.result.Unreadable, func(a, b Problem) int { return cmp.Compare(a.Path, b.Path) })
	return p.result, p.review(ctx, found.logs)
}

// pass is one reading of the logs, by several readers.
type pass struct {
	meter   *meter.Meter
	cursors map[string]meter.Cursor // as they were at the start
	outbox  outbox

	mutex  sync.Mutex // guards the result's problems
	result Result
}

func (p *pass) readAll(ctx context.Context, logs []log) error {
	for _, l := range logs {
		p.outbox.totalBytes += l.size
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	send := func(c chunk) {
		if err := p.outbox.add(ctx, c); err != nil {
			stop(err)
		}
	}
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders, len(logs)) {
		readers.Go(func() {
			r := reader{send: send}
			for i := next.Add(1) - 1; i < int64(len(logs)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := p.readOne(ctx, &r, logs[i]); err != nil {
					stop(err)
				}
			}
		})
	}
	readers.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	err := p.outbox.commit(ctx, p.meter.Record)
	p.result.Recorded = p.outbox.recorded
	return err
}

func (p *pass) readOne(ctx context.Context, r *reader, l log) (err error) {
	var saved []byte
	// A file that changed and did not grow was rewritten.
	if c := p.cursors[l.path]; c.Version == parserVersion && c.Size < l.size {
		if saved, err = p.meter.Progress(ctx, l.path); err != nil {
			return err
		}
	}
	err = r.read(ctx, l, saved)

	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, fs.ErrNotExist): // a client may remove a log at any time
	case errors.Is(err, errForeign):
		p.result.Foreign = append(p.result.Foreign, unreadable(l.path, err))
	default:
		p.result.Unreadable = append(p.result.Unreadable, unreadable(l.path, err))
	}
	return nil
}

// review gathers the bad lines of the logs that were found, and drops the
// cursors of files that are gone once there are enough to slow every start.
func (p *pass) review(ctx context.Context, logs []log) error {
	const manyStrays = 256
	for _, c := range p.outbox.committed {
		p.cursors[c.Path] = c
	}
	for _, l := range logs {
		bad := p.cursors[l.path].BadLines
		delete(p.cursors, l.path)
		if bad == 0 {
			continue
		}
		p.result.BadLines += bad
		saved, err := p.meter.Progress(ctx, l.path)
		if err != nil {
			return err
		}
		var at progress
		_ = json.Unmarshal(saved, &at) // if another process dropped it, the count still stands
		for _, problem := range at.Named {
			problem.Path = l.path
			p.result.Named = append(p.result.Named, problem)
		}
	}

	if len(p.cursors) < manyStrays || len(p.outbox.committed) == 0 {
		return nil
	}
	var gone []string
	for path := range p.cursors {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			gone = append(gone, path)
		}
	}
	return p.meter.Forget(ctx, gone)
}

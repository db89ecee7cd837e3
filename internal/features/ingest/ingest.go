// Package ingest brings files into the database. Read finds the clients' logs,
// has their readers read what is new, and records the calls together with each
// log's cursor. Import does the same for files that a user names, which may
// also be tables or OTLP files, and Undo takes an imported table back. ReadSession
// and Follower are for callers that read often, and skip idle logs for a while.
//
// The package knows no client and no layout of logs: those are in
// formats/client. Start reading at Read.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
)

// Problem is a line that was skipped, or a file that could not be read.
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

func fileProblem(path string, err error) Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{Path: path, Reason: err.Error()}
}

// Result says what one pass over the logs found and recorded.
type Result struct {
	meter.Recorded
	Files int // logs that were found
	// Partial is set if only some logs were looked for.
	Partial bool
	// Unreadable has the files and folders that could not be read, and Foreign
	// the files that are no client's log.
	Unreadable, Foreign []Problem
	// BadLines counts the lines that were skipped in the logs that were found,
	// in this pass or an earlier one. Named has the first few of each file.
	BadLines int64
	Named    []Problem
}

// Options are the settings of a read or an import.
type Options struct {
	Workspace string
	// Progress, if set, is called with the bytes read so far and the bytes to read in all.
	Progress func(done, total int64)
	// ScanAll makes ReadSession check every log, however many there are.
	ScanAll bool
	// Clients, if set, replaces the registry. Tests use it for readers of their own.
	Clients []*client.Client
}

func (o Options) clients() clientList {
	if o.Clients == nil {
		return registry.All
	}
	return o.Clients
}

// Read records what is new in the places' logs. A file that cannot be read is
// reported in the result, and is not an error.
func Read(ctx context.Context, m *meter.Meter, places []Place, options Options) (Result, error) {
	return readFound(ctx, m, &finder{}, places, options)
}

// readFound has a finder search the places, and reads the logs that it finds.
func readFound(ctx context.Context, m *meter.Meter, f *finder, places []Place, options Options) (Result, error) {
	var searching sync.WaitGroup
	searching.Go(func() { f.search(options.clients(), places) })
	cursors, err := m.Cursors(ctx)
	searching.Wait()
	if err != nil {
		return Result{}, err
	}
	p := &pass{meter: m, options: options, cursors: cursors, result: Result{Unreadable: f.problems}}
	err = p.run(ctx, f.files)
	return p.result, err
}

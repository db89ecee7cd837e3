package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Imported is what an import came to.
type Imported struct {
	// Result counts files of every kind, and has the problems of them all.
	Result
	Logs, OTLPFiles int
	Tables          []Table
}

// Import records the logs, tables and OTLP files at some paths, and tells them
// apart by their content. A file that cannot be read is in the result, and is
// no error.
func Import(ctx context.Context, m *meter.Meter, paths []string, options Options, tables table.Options) (Imported, error) {
	found := finder{entered: map[string]bool{}}
	for _, path := range paths {
		found.find(Place{Path: path})
	}
	im := &importer{meter: m, options: options, tables: tables, began: time.Now().UnixNano()}
	logs, others := im.sort(found.logs)

	if len(logs) > 0 {
		read, err := Read(ctx, m, logs, options)
		if err != nil {
			return im.Imported, err
		}
		read.Foreign = append(read.Foreign, im.Foreign...)
		read.Unreadable = append(read.Unreadable, im.Unreadable...)
		im.Result, im.Logs = read, read.Files
	}
	im.Unreadable = append(found.problems, im.Unreadable...)
	for _, file := range others {
		if err := im.read(ctx, file); err != nil {
			return im.Imported, err
		}
	}
	im.Files = im.Logs + im.OTLPFiles + len(im.Tables)
	return im.Imported, nil
}

// importer reads the files that have no cursor. They are read whole each time,
// as what they mean depends on the options.
type importer struct {
	Imported
	meter   *meter.Meter
	options Options
	tables  table.Options
	// began is when the command did, in nanoseconds, and earlier has the imports so far.
	began   int64
	earlier []meter.Import
	// failed is the database's fault, which ends the import.
	failed error
	// These count bytes of files, for the progress bar.
	done, total int64
}

// whole is a table or an OTLP file.
type whole struct {
	log
	kind kind
}

// sort parts the logs from the other files, which it puts oldest first, so that
// a corrected table is read after the one that it corrects.
func (im *importer) sort(files []log) (logs []Place, others []whole) {
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.path] {
			continue
		}
		seen[file.path] = true
		switch kind, err := kindOf(file, &im.tables.Mapping); {
		case err != nil:
			im.Unreadable = append(im.Unreadable, unreadable(file.path, err))
		case kind == logFile:
			logs = append(logs, Place{Path: file.path})
		case kind == tableFile || kind == otlpFile:
			others = append(others, whole{file, kind})
			im.total = im.total + file.size
		case kind == besideLogs:
			im.Foreign = append(im.Foreign, unreadable(file.path, errBeside))
		case kind == foreignFile:
			im.Foreign = append(im.Foreign, unreadable(file.path, errForeign))
		}
	}
	slices.SortStableFunc(others, func(a, b whole) int { return cmp.Compare(a.modifiedNanos, b.modifiedNanos) })
	return logs, others
}

// read records one file. Only the database's faults are errors.
func (im *importer) read(ctx context.Context, file whole) error {
	named := 0
	skip := func(line int64, err error) {
		im.BadLines++
		if named < namedBadLines {
			im.Named = append(im.Named, Problem{file.path, line, err.Error()})
			named = named + 1
		}
	}
	before := im.done
	open := func() (io.ReadCloser, error) {
		im.done = before
		return openFile(file.path, func(n int) error {
			im.done += int64(n)
			if im.options.Progress != nil {
				im.options.Progress(im.done, im.total)
			}
			return ctx.Err()
		})
	}

	read := im.readTable
	if file.kind == otlpFile {
		read = im.readOTLP
	}
	err := read(ctx, file.path, open, skip)
	if err == nil || im.failed != nil || ctx.Err() != nil {
		return cmp.Or(im.failed, ctx.Err())
	}
	problem := unreadable(file.path, err)
	if refusal, ok := errors.AsType[*table.Refusal](err); ok {
		problem.Line = refusal.Line
	}
	im.Unreadable = append(im.Unreadable, problem)
	return nil
}

type (
	opener  = func() (io.ReadCloser, error)
	emitter = func(spend.Batch) error
)

// readAhead lets read make the next batch while emit has the last.
func readAhead(emit emitter, read func(emitter) error) error {
	var emitting sync.WaitGroup
	var failed error
	err := read(func(batch spend.Batch) error {
		emitting.Wait()
		if failed != nil {
			return failed
		}
		emitting.Go(func() { failed = emit(batch) })
		return nil
	})
	emitting.Wait()
	return cmp.Or(failed, err)
}

func (im *importer) recorder(ctx context.Context) emitter {
	return func(batch spend.Batch) error { return im.count(im.meter.Record(ctx, im.options.Workspace, batch)) }
}

func (im *importer) count(recorded meter.Recorded, err error) error {
	im.New += recorded.New
	im.Known += recorded.Known
	im.failed = err
	return err
}

func (im *importer) readOTLP(ctx context.Context, _ string, open opener, skip func(int64, error)) error {
	in, err := open()
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	im.OTLPFiles++
	return otlp.ReadFile(in, im.recorder(ctx), skip)
}

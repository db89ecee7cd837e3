package sheet

import (
	"io"
	"runtime"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
)

// batchRows is how many rows share the overhead of one goroutine and one write.
const batchRows = 256

// Exporter writes calls and runs as rows.
// Encoding is most of the work, so it encodes several batches in parallel.
type Exporter struct {
	out    io.Writer
	encode func(batch []report.Exported, withHeader bool) ([]byte, error)
	// pending has the rows that are not yet in a batch.
	pending []report.Exported
	// inProgress has the batches that are being encoded, in order.
	inProgress []chan encoded
	// started says that the first batch, which has the header, has been started.
	started bool
}

type encoded struct {
	text []byte
	err  error
}

// NewExporter returns an exporter that writes CSV or JSON Lines, which `gasto import` can read back.
func NewExporter(out io.Writer, asJSON bool, origin syncformat.Origin) *Exporter {
	encoder := &rowEncoder{asJSON, origin, exportHeader()}
	return &Exporter{out: out, encode: encoder.encode}
}

// Add adds a row. It may not be written until Flush.
func (e *Exporter) Add(row report.Exported) error {
	e.pending = append(e.pending, row)
	if len(e.pending) < batchRows {
		return nil
	}
	e.startBatch()
	return e.writeUntil(2 * runtime.GOMAXPROCS(0))
}

// Flush writes all the rows that were added.
func (e *Exporter) Flush() error {
	e.startBatch()
	return e.writeUntil(0)
}

// startBatch starts encoding the pending rows.
func (e *Exporter) startBatch() {
	batch := e.pending
	withHeader := !e.started
	done := make(chan encoded, 1)
	go func() {
		text, err := e.encode(batch, withHeader)
		done <- encoded{text, err}
	}()
	e.pending = make([]report.Exported, 0, batchRows)
	e.started = true
	e.inProgress = append(e.inProgress, done)
}

// writeUntil writes the oldest batches, until at most maxInProgress are left.
func (e *Exporter) writeUntil(maxInProgress int) error {
	for len(e.inProgress) > maxInProgress {
		batch := <-e.inProgress[0]
		if batch.err != nil {
			return batch.err
		}
		if _, err := e.out.Write(batch.text); err != nil {
			return err
		}
		e.inProgress = e.inProgress[1:]
	}
	return nil
}

package sheet

import (
	"io"
	"runtime"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
)

// rowsAtOnce spreads the cost of a goroutine and of a write.
const rowsAtOnce = 256

// Exporter writes the lines of the bill as rows that `gasto import` reads back.
// Encoding them is most of the work, and is done on several cores.
type Exporter struct {
	out     io.Writer
	form    exportForm
	waiting []report.Exported
	// underway has the batches that are being encoded, in their order.
	underway []chan encoded
	titled   bool
}

type encoded struct {
	text []byte
	err  error
}

// NewExporter returns a writer of CSV, or of JSON Lines.
func NewExporter(out io.Writer, asJSON bool, origin syncformat.Origin) *Exporter {
	return &Exporter{out: out, form: exportForm{asJSON, origin, exportTitles()}}
}

// Add writes a row, which may wait for Flush.
func (e *Exporter) Add(x report.Exported) error {
	e.waiting = append(e.waiting, x)
	if len(e.waiting) < rowsAtOnce {
		return nil
	}
	return e.advance(2 * runtime.GOMAXPROCS(0))
}

// Flush writes the rows that wait.
func (e *Exporter) Flush() error { return e.advance(0) }

// advance starts on the rows that wait, and writes until few batches are under way.
func (e *Exporter) advance(few int) error {
	batch := e.waiting
	first := !e.titled
	done := make(chan encoded, 1)
	go func() {
		text, err := e.form.encode(batch, first)
		done <- encoded{text, err}
	}()
	e.waiting = make([]report.Exported, 0, rowsAtOnce)
	e.titled = true
	e.underway = append(e.underway, done)
	for ; len(e.underway) > few; e.underway = e.underway[1:] {
		next := <-e.underway[0]
		if next.err != nil {
			return next.err
		}
		if _, err := e.out.Write(next.text); err != nil {
			return err
		}
	}
	return nil
}

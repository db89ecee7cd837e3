package table

import (
	"errors"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Export describes a table that gasto wrote: which gasto wrote it, and which runs it has.
type Export struct {
	syncformat.Origin
	Runs []spend.RunKey
}

var errNoDetail = errors.New("a row with no " + syncformat.DetailColumn +
	" in an export; put it in a table of its own")

var errStripped = errors.New("this export has lost its " + syncformat.DetailColumn +
	", without which totals and hidden spend could count twice;" +
	" import it whole, or keep only the rows of kind call and remove the column kind")

// isStrippedExport reports whether a table, which has no detail column, has the other columns of gasto's export.
func isStrippedExport(cs *columns) bool {
	return cs.byName["kind"] != nil && cs.byName["hidden_usd"] != nil && cs.byName["estimated_usd"] != nil
}

// readExport reads each row from its detail column only, since the other cells are for
// people and a spreadsheet may round them. It emits the snapshots last, however the rows
// are sorted. Otherwise the calls that are still to be read would count as hidden spend.
func (t *Table) readExport(emit func(spend.Batch) error, skip func(line int64, err error)) error {
	var batch spend.Batch
	var snapshots []spend.Snapshot
	err := t.eachRow(func(r *row) error {
		switch {
		case r.err != nil:
		case r.cells[detail] != "":
			var read spend.Batch
			var origin syncformat.Origin
			read, origin, r.err = syncformat.ReadDetail([]byte(r.cells[detail]))
			if origin.Identity != "" {
				t.Export.Origin = origin
			}
			for i := range read.Runs {
				t.Export.Runs = append(t.Export.Runs, read.Runs[i].RunKey)
			}
			snapshots = append(snapshots, read.Snapshots...)
			read.Snapshots = nil
			batch.Append(read)
		case !r.totals:
			r.err = errNoDetail
		}
		if r.err != nil {
			skip(r.line, r.err)
		}
		if len(batch.Sightings)+len(batch.Runs) < t.batchRows() {
			return nil
		}
		full := batch
		batch = spend.Batch{}
		return emit(full)
	})
	if err != nil {
		return err
	}
	if err := emit(batch); err != nil {
		return err
	}
	for chunk := range slices.Chunk(snapshots, t.batchRows()) {
		if err := emit(spend.Batch{Snapshots: chunk}); err != nil {
			return err
		}
	}
	return nil
}

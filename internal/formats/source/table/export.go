package table

import (
	"errors"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Export is what a table that gasto wrote says beside its rows.
type Export struct {
	syncformat.Origin
	Runs []spend.RunKey
}

var errNoDetail = errors.New("a row with no " + syncformat.DetailColumn + " in an export; put it in a table of its own")

var errStripped = errors.New("this export has lost its " + syncformat.DetailColumn + ", without which totals and hidden spend could count twice;" +
	" import it whole, or keep only the rows of kind call and remove the column kind")

// stripped reports whether a table without any detail has an export's own columns.
func stripped(cs *columns) bool {
	return cs.byName["kind"] != nil && cs.byName["hidden_usd"] != nil && cs.byName["estimated_usd"] != nil
}

// readExport reads each row from its detail alone, since the other cells are
// for people, and a spreadsheet rounds them. Snapshots go last however the rows
// were sorted, lest calls that are yet to come pass for hidden spend.
func (t *Table) readExport(emit func(spend.Batch) error, skip func(line int64, err error)) error {
	var batch spend.Batch
	var snapshots []spend.Snapshot
	err := t.eachRow(func(r *row) error {
		switch {
		case r.fault != nil:
		case r.cells[detail] != "":
			var read spend.Batch
			var origin syncformat.Origin
			read, origin, r.fault = syncformat.ReadDetail([]byte(r.cells[detail]))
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
			r.fault = errNoDetail
		}
		if r.fault != nil {
			skip(r.line, r.fault)
		}
		if len(batch.Sightings)+len(batch.Runs) < batchRows {
			return nil
		}
		full := batch
		batch = spend.Batch{}
		return emit(full)
	})
	if err == nil {
		err = emit(batch)
	}
	for some := range slices.Chunk(snapshots, batchRows) {
		if err == nil {
			err = emit(spend.Batch{Snapshots: some})
		}
	}
	return err
}

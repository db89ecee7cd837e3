package meter

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Run returns a run by its row, or nil.
func (p *Posting) Run(rowID int64) *store.Run {
	if row := p.Runs.byRowID[rowID]; row != nil {
		return row.Run
	} else if rowID == 0 {
		return nil
	}
	runs, err := p.Runs.withRowIDs([]int64{rowID})
	p.Note(err)
	if len(runs) == 0 {
		return nil
	}
	return runs[0]
}

// FindRun returns a run by its key, or nil. Unlike the set's get, it makes none.
func (p *Posting) FindRun(key spend.RunKey) *store.Run {
	p.Note(p.Runs.seek(key))
	if row := p.Runs.byKey[key]; row != nil {
		return row.Run
	}
	return nil
}

// Lineage returns a run and its ancestors, the root last.
func (p *Posting) Lineage(run *store.Run) (line []*store.Run) {
	for ; run != nil && !slices.Contains(line, run); run = p.Run(run.ParentRowID) {
		line = append(line, run)
	}
	return line
}

// Descendants returns a run's descendants, the highest first.
func (p *Posting) Descendants(run *store.Run) []*store.Run {
	below, err := p.Tx.Descendants([]int64{run.RowID})
	p.Note(err)
	p.Runs.Keep(below)
	for i, stored := range below {
		below[i] = p.Run(stored.RowID)
	}
	return below
}

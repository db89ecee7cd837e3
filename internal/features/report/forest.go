package report

import (
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// forest is how a workspace's runs hang together.
type forest struct {
	parents ByRun[int64]
	// met has the runs of the period with their ancestors, and delegated the ancestors.
	met, delegated ByRun[bool]
	treeCosts      ByRun[spend.Money]
}

// survey follows a scan.
func (v *View) survey() *forest {
	f := &forest{}
	v.Index.Each(v.Workspace, func(run *store.Run) {
		*f.parents.At(run.RowID) = run.ParentRowID
		*f.met.At(run.RowID) = run.Ended >= v.Since && run.Started < v.Until || *v.passed.At(run.RowID)
	})
	var run store.Run
	for rowID := range f.met.All() {
		if *f.parents.At(rowID) != 0 && !*v.passed.At(rowID) && v.Index.Read(rowID, store.WholeRun, &run) && vacated(&run) {
			continue
		}
		for above := *f.parents.At(rowID); above != 0 && !*f.delegated.At(above); above = *f.parents.At(above) {
			*f.met.At(above), *f.delegated.At(above) = true, true
		}
	}
	return f
}

// priceTrees works out the costs of the trees of the runs that were met.
func (v *View) priceTrees(f *forest) {
	var run store.Run
	add := func(rowID int64) {
		read := false
		climb(rowID, func(id int64) int64 {
			if *f.met.At(id) && (read || v.Index.Read(rowID, store.RunTotals, &run)) {
				*f.treeCosts.At(id) += run.Totals.Cost
				read = true
			}
			return *f.parents.At(id)
		})
	}
	for rowID := range f.met.All() {
		add(rowID)
	}
	for rowID := range f.parents.All() {
		if !*f.met.At(rowID) {
			add(rowID)
		}
	}
}

// climb visits a run and those above it. The visitor returns the run's parent.
func climb(rowID int64, visit func(rowID int64) (parent int64)) {
	for above, depth := visit(rowID), 1; above != 0 && above != rowID && depth < MaxDepth; depth++ {
		above = visit(above)
	}
}

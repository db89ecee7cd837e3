package report

import (
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// forest is how a workspace's runs hang together.
type forest struct {
	parents byRun[int64]
	// met has the runs of the period with their ancestors, and delegated the ancestors.
	met, delegated byRun[bool]
	treeCosts      byRun[spend.Money]
}

// survey follows a scan.
func (v *view) survey() *forest {
	f := &forest{}
	v.index.Each(v.Workspace, func(run *store.Run) {
		*f.parents.at(run.RowID) = run.ParentRowID
		*f.met.at(run.RowID) = run.Ended >= v.Since && run.Started < v.Until || *v.passed.at(run.RowID)
	})
	var run store.Run
	for rowID := range f.met.all() {
		if *f.parents.at(rowID) != 0 && !*v.passed.at(rowID) && v.index.Read(rowID, store.WholeRun, &run) && vacated(&run) {
			continue
		}
		for above := *f.parents.at(rowID); above != 0 && !*f.delegated.at(above); above = *f.parents.at(above) {
			*f.met.at(above), *f.delegated.at(above) = true, true
		}
	}
	return f
}

// priceTrees works out the costs of the trees of the runs that were met.
func (v *view) priceTrees(f *forest) {
	var run store.Run
	add := func(rowID int64) {
		read := false
		climb(rowID, func(id int64) int64 {
			if *f.met.at(id) && (read || v.index.Read(rowID, store.RunTotals, &run)) {
				*f.treeCosts.at(id) += run.Totals.Cost
				read = true
			}
			return *f.parents.at(id)
		})
	}
	for rowID := range f.met.all() {
		add(rowID)
	}
	for rowID := range f.parents.all() {
		if !*f.met.at(rowID) {
			add(rowID)
		}
	}
}

// climb visits a run and those above it. The visitor returns the run's parent.
func climb(rowID int64, visit func(rowID int64) (parent int64)) {
	for above, depth := visit(rowID), 1; above != 0 && above != rowID && depth < maxDepth; depth++ {
		above = visit(above)
	}
}

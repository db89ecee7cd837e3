package explain

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// selectedRun is a run that has calls which the query selects.
type selectedRun struct {
	run *store.Run
	// selects reports whether the query selects a call. It is nil if the query selects all the run's calls.
	selects func(*spend.Call) bool

	// profileAll sets these two.
	subject *diagnose.Subject
	profile *diagnose.Profile
}

// selectRuns returns the runs that have calls which the query selects. They are in the
// order in which they are stored, which is the fastest to read. A run's other calls are
// not counted, but they show what the prompts of the selected calls were made of.
func (a *analysis) selectRuns() (selected []*selectedRun, err error) {
	if a.Narrows() {
		return a.selectRunsWith(func(*report.Line) bool { return true })
	}
	var all []*store.Run
	err = a.Tx.Runs().Each(a.Workspace, func(runs []*store.Run) error {
		all = append(all, runs...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, run := range all {
		if run.Totals != (spend.Totals{}) {
			selected = append(selected, &selectedRun{run: run})
		}
	}
	return selected, a.LoadAncestors(all)
}

// selectRunsWith is like selectRuns, but returns only the runs that have a wanted line.
func (a *analysis) selectRunsWith(wanted func(*report.Line) bool) (selected []*selectedRun, err error) {
	var selectedTotals report.ByRun[spend.Totals]
	var hasWanted, partlySelected report.ByRun[bool]
	err = a.Scan(nil, func(l *report.Line) {
		selectedTotals.At(l.Run.RowID).Add(l.Totals)
		if wanted(l) {
			*hasWanted.At(l.Run.RowID) = true
		}
	})
	anyPartlySelected := false
	for rowID := range hasWanted.All() {
		run := a.LoadRun(rowID)
		selected = append(selected, &selectedRun{run: run})
		if *selectedTotals.At(rowID) != run.Totals {
			*partlySelected.At(rowID) = true
			anyPartlySelected = true
		}
	}
	slices.Reverse(selected)
	if err != nil || !anyPartlySelected {
		return selected, cmp.Or(err, a.RunReader.Err())
	}

	lines, err := a.LinesWhere(func(l *report.Line) bool { return *partlySelected.At(l.Run.RowID) })
	linesOf := map[*store.Run]report.LineSet{}
	for i := range lines {
		l := &lines[i]
		if linesOf[l.Run] == nil {
			linesOf[l.Run] = report.LineSet{}
		}
		linesOf[l.Run].Add(l)
	}
	for _, r := range selected {
		if own := linesOf[r.run]; own != nil {
			r.selects = func(c *spend.Call) bool { return own.Includes(c, &a.Query) }
		}
	}
	return selected, err
}

// eachPacked visits each run in turn, with its calls still encoded.
func (a *analysis) eachPacked(selected []*selectedRun, visit func(*selectedRun, store.PackedCalls) error) error {
	stored := make([]*store.Run, len(selected))
	for i, r := range selected {
		stored[i] = r.run
	}
	return a.Tx.Calls().EachPacked(stored, func(i int, packed store.PackedCalls) error {
		return visit(selected[i], packed)
	})
}

package report

import (
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Exported is a line of the bill with its run, or a run by itself.
type Exported struct {
	Run *spend.Run
	// Call is nil for a run by itself, which has its Snapshots.
	Call      *spend.Call
	Snapshots []spend.Snapshot
	// Cut says that the snapshots are left out, since some of the calls that
	// they count are, and would pass for hidden spend.
	Cut bool
}

// Export visits the lines that a query selects, run by run, and then their runs,
// as they stand at one moment. What a visit is given stays valid after it.
func (r *Reader) Export(ctx context.Context, q Query, visit func(Exported) error) error {
	return r.db.Read(ctx, func(tx *store.Tx) error {
		e := &exporter{View: NewView(tx, q), visit: visit}
		if slices.ContainsFunc(e.where, func(c condition) bool { return c.name == "block" }) {
			return fault.Invalid("an export cannot be narrowed by block; give its hours with --since and --until")
		}
		if len(e.where) > 0 { // a misspelt condition must not pass for an empty bill
			if err := e.Scan(nil, func(*Line) {}); err != nil {
				return err
			}
		}
		if err := tx.EachRuns(q.Workspace, e.calls); err != nil {
			return err
		}
		return tx.EachRuns(q.Workspace, e.runs)
	})
}

type exporter struct {
	*View
	visit func(Exported) error
	// These say of each run whether some of its lines were left out, whether some
	// of it or below it were not, and whether a hidden remainder was among those.
	cut, wanted, hidden ByRun[bool]
}

func (e *exporter) calls(runs []*store.Run) error {
	return e.Tx.EachPackedCalls(runs, func(i int, packed store.PackedCalls) error {
		return packed.EachPage(func(page *store.Page) (err error) {
			for _, call := range page.Calls {
				if err == nil && (!e.Narrows() || e.takes(runs[i], call)) {
					err = e.visit(Exported{Run: &runs[i].Run, Call: call})
				}
			}
			return err
		})
	})
}

// takes applies the filter, and notes what that means for the run.
func (e *exporter) takes(run *store.Run, call *spend.Call) bool {
	l := &Line{Quarter: call.At.Truncate(store.Quarter), Run: run, Labels: &call.Labels, Sources: call.Sources()}
	if call.At < e.Since || call.At >= e.Until || !e.selects(l, true) || !e.selects(l, false) {
		*e.cut.At(run.RowID) = true
		return false
	}
	if call.Kind == spend.Remainder {
		*e.hidden.At(run.RowID) = true
	}
	var above store.Run
	for id := run.RowID; id != 0 && !*e.wanted.At(id) && e.Index.Read(id, store.RunOutline, &above); id = above.ParentRowID {
		*e.wanted.At(id) = true
	}
	return true
}

func (e *exporter) runs(runs []*store.Run) error {
	counted := slices.DeleteFunc(slices.Clone(runs), func(run *store.Run) bool { return !run.HiddenKnown })
	snapshots, err := e.Tx.SnapshotsByRun(store.RowIDs(counted))
	for i := 0; i < len(runs) && err == nil; i++ {
		err = e.run(runs[i], snapshots[runs[i].RunKey])
	}
	return err
}

func (e *exporter) run(run *store.Run, snapshots []spend.Snapshot) error {
	wanted := !e.Narrows() || *e.wanted.At(run.RowID)
	whole := run.HiddenKnown
	exported := Exported{Run: &run.Run, Snapshots: snapshots}
	if e.Narrows() && exported.Snapshots != nil {
		families, err := e.Tx.Families(run.Workspace, []int64{run.RowID})
		if err != nil {
			return err
		}
		family := families[0]
		below, err := e.Tx.Descendants(family)
		if err != nil {
			return err
		}
		whole = !slices.ContainsFunc(append(store.RowIDs(below), family...), func(id int64) bool { return *e.cut.At(id) })
		wanted = wanted || whole && slices.ContainsFunc(family, func(id int64) bool { return *e.wanted.At(id) })
	}
	if !whole {
		exported.Snapshots, exported.Cut, run.HiddenKnown = nil, *e.hidden.At(run.RowID), false
	}
	if !wanted {
		return e.Index.Err()
	}
	return e.visit(exported)
}

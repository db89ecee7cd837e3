package report

import (
	"math"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// line is the totals of some calls that no dimension tells apart.
type line struct {
	quarter, block spend.Instant
	run            *store.Run
	labels         *spend.Labels
	sources        spend.Source
	totals         spend.Totals
	// rootRowID is that of the run at the top of the tree, and hiddenKnown holds
	// if it does for that run or for the line's own.
	rootRowID   int64
	hiddenKnown bool
	// unread is where to get the run's labels, until they are needed.
	unread *store.RunIndex
}

// runLabels returns those that stand in for the labels that the line lacks.
func (l *line) runLabels() *spend.Labels {
	if l.unread != nil {
		l.unread.Read(l.run.RowID, store.RunLabels, l.run)
		l.unread = nil
	}
	return &l.run.Labels
}

// view is a query at work in one transaction.
type view struct {
	Query
	tx    *store.Tx
	where []condition
	index *store.RunIndex
	// passed has the runs of all rollups that were scanned, selected or not.
	passed byRun[bool]
	// runs has the runs that were met so far, with all their ancestors.
	runs map[int64]*store.Run
}

func newView(tx *store.Tx, q Query) *view {
	v := &view{Query: q, tx: tx, index: tx.NewRunIndex(), runs: map[int64]*store.Run{}}
	for _, clause := range q.Where.Clauses() {
		v.where = append(v.where, condition{dimensionNamed(clause.Dimension), clause})
	}
	return v
}

// narrows reports whether the query may leave out any spend.
func (v *view) narrows() bool { return v.Since > 0 || v.Until < math.MaxInt64 || len(v.where) > 0 }

// lines returns all that the query selects, in order of time, with whole runs.
// What need not keep them should scan instead.
func (v *view) lines() ([]line, error) { return v.linesThat(func(*line) bool { return true }) }

// linesThat is lines, of which only some are wanted.
func (v *view) linesThat(wanted func(*line) bool) (lines []line, err error) {
	shared := map[spend.Labels]*spend.Labels{}
	err = v.scan(nil, func(l *line) {
		if !wanted(l) {
			return
		}
		kept := *l
		kept.unread = nil
		kept.run, kept.labels = v.whole(l.run.RowID), shared[*l.labels]
		if kept.labels == nil {
			kept.labels = new(*l.labels)
			shared[*l.labels] = kept.labels
		}
		lines = append(lines, kept)
	})
	return lines, err
}

// whole meets a run and its ancestors. One that is missing is blank.
func (v *view) whole(rowID int64) *store.Run {
	for id := rowID; id != 0 && v.runs[id] == nil; id = v.runs[id].ParentRowID {
		run := &store.Run{}
		if !v.index.Read(id, store.WholeRun, run) {
			break
		}
		v.runs[id] = run
	}
	if run := v.runs[rowID]; run != nil {
		return run
	}
	return &store.Run{}
}

// meet keeps runs, and loads their ancestors.
func (v *view) meet(runs []*store.Run) error {
	for _, run := range runs {
		if v.runs[run.RowID] == nil {
			v.runs[run.RowID] = run
		}
	}
	for _, run := range runs {
		if run.ParentRowID != 0 {
			v.whole(run.ParentRowID)
		}
	}
	return v.index.Err()
}

// maxDepth ends the climb from a run that a damaged log made its own ancestor.
const maxDepth = 1000

// root returns the run at the top of a run's tree, and how far up that is.
func (v *view) root(run *store.Run) (root *store.Run, depth int) {
	for parent := v.runs[run.ParentRowID]; parent != nil && depth < maxDepth; parent = v.runs[run.ParentRowID] {
		run, depth = parent, depth+1
	}
	return run, depth
}

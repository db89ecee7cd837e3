package report

import (
	"math"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Line is the totals of some calls that no dimension tells apart.
type Line struct {
	Quarter, block spend.Instant
	Run            *store.Run
	Labels         *spend.Labels
	Sources        spend.Source
	Totals         spend.Totals
	// rootRowID is that of the run at the top of the tree, and hiddenKnown holds
	// if it does for that run or for the line's own.
	rootRowID   int64
	hiddenKnown bool
	// unread is where to get the run's labels, until they are needed.
	unread *store.RunIndex
}

// RunLabels returns those that stand in for the labels that the line lacks.
func (l *Line) RunLabels() *spend.Labels {
	if l.unread != nil {
		l.unread.Read(l.Run.RowID, store.RunLabels, l.Run)
		l.unread = nil
	}
	return &l.Run.Labels
}

// View is a query at work in one transaction.
type View struct {
	Query
	Tx    *store.Tx
	where []condition
	Index *store.RunIndex
	// passed has the runs of all rollups that were scanned, selected or not.
	passed ByRun[bool]
	// Runs has the runs that were met so far, with all their ancestors.
	Runs map[int64]*store.Run
}

func NewView(tx *store.Tx, q Query) *View {
	v := &View{Query: q, Tx: tx, Index: tx.NewRunIndex(), Runs: map[int64]*store.Run{}}
	for _, clause := range q.Where.Clauses() {
		v.where = append(v.where, condition{DimensionNamed(clause.Dimension), clause})
	}
	return v
}

// Narrows reports whether the query may leave out any spend.
func (v *View) Narrows() bool { return v.Since > 0 || v.Until < math.MaxInt64 || len(v.where) > 0 }

// Lines returns all that the query selects, in order of time, with whole runs.
// What need not keep them should scan instead.
func (v *View) Lines() ([]Line, error) { return v.LinesWhere(func(*Line) bool { return true }) }

// LinesWhere is lines, of which only some are wanted.
func (v *View) LinesWhere(wanted func(*Line) bool) (lines []Line, err error) {
	shared := map[spend.Labels]*spend.Labels{}
	err = v.Scan(nil, func(l *Line) {
		if !wanted(l) {
			return
		}
		kept := *l
		kept.unread = nil
		kept.Run, kept.Labels = v.LoadRun(l.Run.RowID), shared[*l.Labels]
		if kept.Labels == nil {
			kept.Labels = new(*l.Labels)
			shared[*l.Labels] = kept.Labels
		}
		lines = append(lines, kept)
	})
	return lines, err
}

// LoadRun meets a run and its ancestors. One that is missing is blank.
func (v *View) LoadRun(rowID int64) *store.Run {
	for id := rowID; id != 0 && v.Runs[id] == nil; id = v.Runs[id].ParentRowID {
		run := &store.Run{}
		if !v.Index.Read(id, store.WholeRun, run) {
			break
		}
		v.Runs[id] = run
	}
	if run := v.Runs[rowID]; run != nil {
		return run
	}
	return &store.Run{}
}

// LoadAncestors keeps runs, and loads their ancestors.
func (v *View) LoadAncestors(runs []*store.Run) error {
	for _, run := range runs {
		if v.Runs[run.RowID] == nil {
			v.Runs[run.RowID] = run
		}
	}
	for _, run := range runs {
		if run.ParentRowID != 0 {
			v.LoadRun(run.ParentRowID)
		}
	}
	return v.Index.Err()
}

// MaxDepth ends the climb from a run that a damaged log made its own ancestor.
const MaxDepth = 1000

// Root returns the run at the top of a run's tree, and how far up that is.
func (v *View) Root(run *store.Run) (root *store.Run, depth int) {
	for parent := v.Runs[run.ParentRowID]; parent != nil && depth < MaxDepth; parent = v.Runs[run.ParentRowID] {
		run, depth = parent, depth+1
	}
	return run, depth
}

package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Scan visits what the query selects, in order of time, ready to be grouped by
// the dimensions given. A line is valid only during its visit. Its run has only
// its outline and what the dimensions need; RunLabels gets its labels.
func (v *View) Scan(by []Dimension, visit func(*Line)) error {
	if slip, err := v.Tx.Slip(v.Workspace, v.Where); err != nil {
		return err
	} else if slip != nil {
		return fault.Invalid("%v", slip)
	}
	s := &scanner{View: v, parts: store.RunOutline, visit: visit}
	s.line = Line{block: math.MinInt64, Run: &store.Run{RowID: -1}}
	for _, c := range v.where {
		by = append(slices.Clip(by), c.Dimension)
	}
	from := v.Since.Truncate(store.Quarter)
	for _, d := range by {
		s.parts |= d.needs
		if d.attribute {
			s.unused = append(s.unused, d)
		}
		if d.name == "block" { // where one begins depends on all that came before
			from = 0
		}
	}
	err := v.Tx.EachStretch(v.Workspace, from, v.Until, func(stretch *store.Stretch) error {
		v.Index.Expect(stretch)
		for i := range stretch.Rollups {
			r := &stretch.Rollups[i]
			if err := s.take(r, &stretch.Labels[r.LabelsID]); err != nil {
				return err
			}
		}
		return v.Index.Err()
	})
	if err == nil && len(s.unused) > 0 {
		return s.unused[0].unknown()
	}
	return err
}

// scanner turns rollups into lines.
type scanner struct {
	*View
	parts store.RunParts
	visit func(*Line)

	line  Line
	above store.Run
	// unused has the attributes that no line has had so far.
	unused []Dimension
	// timely says whether the quarter that was judged last is selected.
	judged spend.Instant
	timely bool
	// calls has those of the run in hand, once the period has cut through it.
	calls []*spend.Call
}

func (s *scanner) take(r *store.Rollup, labels *spend.Labels) error {
	l := &s.line
	l.Quarter = r.Quarter
	l.Labels = labels
	l.Sources = r.Sources
	l.Totals = r.Totals
	if l.Run.RowID != r.RunRowID {
		s.turnTo(r.RunRowID)
	}
	if len(s.unused) > 0 {
		s.unused = slices.DeleteFunc(s.unused, func(d Dimension) bool { return d.Value(l, &s.Query) != "" })
	}
	if !s.selects(l, false) {
		return nil
	}
	// A block opens on the hour before the first call that no block holds.
	if l.Quarter >= l.block.Add(blockLength) {
		l.block = l.Quarter.Truncate(time.Hour)
	}
	if s.judged != l.Quarter+1 {
		s.judged, s.timely = l.Quarter+1, l.Quarter.Add(store.Quarter) > s.Since && s.selects(l, true)
	}
	if !s.timely {
		return nil
	}
	if l.Quarter < s.Since || l.Quarter.Add(store.Quarter) > s.Until {
		if err := s.trim(l); err != nil {
			return err
		}
	}
	if l.Totals != (spend.Totals{}) {
		s.visit(l)
	}
	return nil
}

// turnTo gives the line another run.
func (s *scanner) turnTo(rowID int64) {
	l := &s.line
	l.unread = s.Index
	if !s.Index.Read(rowID, s.parts, l.Run) {
		*l.Run, l.unread = store.Run{RowID: rowID}, nil
	}
	*s.passed.At(rowID), s.calls = true, nil
	root := l.Run
	for depth := 0; root.ParentRowID != 0 && depth < MaxDepth && s.Index.Read(root.ParentRowID, store.RunOutline, &s.above); depth++ {
		root = &s.above
	}
	l.rootRowID, l.hiddenKnown = root.RowID, cmp.Or(root.HiddenKnown, l.Run.HiddenKnown)
}

// trim sums again, from the calls, a line that the period cuts through.
func (s *scanner) trim(l *Line) (err error) {
	if s.calls == nil {
		s.calls, err = s.Tx.Calls(l.Run.RowID)
	}
	l.Totals = spend.Totals{}
	for _, c := range s.calls {
		if c.At.Truncate(store.Quarter) == l.Quarter && c.At >= s.Since && c.At < s.Until &&
			c.Labels == *l.Labels && c.Sources() == l.Sources {
			l.Totals.Add(c.Totals())
		}
	}
	return err
}

// selects applies either the conditions on time or all the others.
func (v *View) selects(l *Line, temporal bool) bool {
	for i := range v.where {
		if c := &v.where[i]; c.temporal == temporal && !c.holds(l, &v.Query) {
			return false
		}
	}
	return true
}

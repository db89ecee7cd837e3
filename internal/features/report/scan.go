package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// scan visits what the query selects, in order of time, ready to be grouped by
// the dimensions given. A line is valid only during its visit. Its run has only
// its outline and what the dimensions need; runLabels gets its labels.
func (v *view) scan(by []dimension, visit func(*line)) error {
	if slip, err := v.tx.Slip(v.Workspace, v.Where); err != nil {
		return err
	} else if slip != nil {
		return invalid("%v", slip)
	}
	s := &scanner{view: v, parts: store.RunOutline, visit: visit}
	s.line = line{block: math.MinInt64, run: &store.Run{RowID: -1}}
	for _, c := range v.where {
		by = append(slices.Clip(by), c.dimension)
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
	err := v.tx.EachStretch(v.Workspace, from, v.Until, func(stretch *store.Stretch) error {
		v.index.Expect(stretch)
		for i := range stretch.Rollups {
			r := &stretch.Rollups[i]
			if err := s.take(r, &stretch.Labels[r.LabelsID]); err != nil {
				return err
			}
		}
		return v.index.Err()
	})
	if err == nil && len(s.unused) > 0 {
		return s.unused[0].unknown()
	}
	return err
}

// scanner turns rollups into lines.
type scanner struct {
	*view
	parts store.RunParts
	visit func(*line)

	line  line
	above store.Run
	// unused has the attributes that no line has had so far.
	unused []dimension
	// timely says whether the quarter that was judged last is selected.
	judged spend.Instant
	timely bool
	// calls has those of the run in hand, once the period has cut through it.
	calls []*spend.Call
}

func (s *scanner) take(r *store.Rollup, labels *spend.Labels) error {
	l := &s.line
	l.quarter = r.Quarter
	l.labels = labels
	l.sources = r.Sources
	l.totals = r.Totals
	if l.run.RowID != r.RunRowID {
		s.turnTo(r.RunRowID)
	}
	if len(s.unused) > 0 {
		s.unused = slices.DeleteFunc(s.unused, func(d dimension) bool { return d.value(l, &s.Query) != "" })
	}
	if !s.selects(l, false) {
		return nil
	}
	// A block opens on the hour before the first call that no block holds.
	if l.quarter >= l.block.Add(blockLength) {
		l.block = l.quarter.Truncate(time.Hour)
	}
	if s.judged != l.quarter+1 {
		s.judged, s.timely = l.quarter+1, l.quarter.Add(store.Quarter) > s.Since && s.selects(l, true)
	}
	if !s.timely {
		return nil
	}
	if l.quarter < s.Since || l.quarter.Add(store.Quarter) > s.Until {
		if err := s.trim(l); err != nil {
			return err
		}
	}
	if l.totals != (spend.Totals{}) {
		s.visit(l)
	}
	return nil
}

// turnTo gives the line another run.
func (s *scanner) turnTo(rowID int64) {
	l := &s.line
	l.unread = s.index
	if !s.index.Read(rowID, s.parts, l.run) {
		*l.run, l.unread = store.Run{RowID: rowID}, nil
	}
	*s.passed.at(rowID), s.calls = true, nil
	root := l.run
	for depth := 0; root.ParentRowID != 0 && depth < maxDepth && s.index.Read(root.ParentRowID, store.RunOutline, &s.above); depth++ {
		root = &s.above
	}
	l.rootRowID, l.hiddenKnown = root.RowID, cmp.Or(root.HiddenKnown, l.run.HiddenKnown)
}

// trim sums again, from the calls, a line that the period cuts through.
func (s *scanner) trim(l *line) (err error) {
	if s.calls == nil {
		s.calls, err = s.tx.Calls(l.run.RowID)
	}
	l.totals = spend.Totals{}
	for _, c := range s.calls {
		if c.At.Truncate(store.Quarter) == l.quarter && c.At >= s.Since && c.At < s.Until &&
			c.Labels == *l.labels && c.Sources() == l.sources {
			l.totals.Add(c.Totals())
		}
	}
	return err
}

// selects applies either the conditions on time or all the others.
func (v *view) selects(l *line, temporal bool) bool {
	for i := range v.where {
		if c := &v.where[i]; c.temporal == temporal && !c.holds(l, &v.Query) {
			return false
		}
	}
	return true
}

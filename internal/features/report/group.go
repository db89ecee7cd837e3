package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// group gathers the lines that share their values in the first few dimensions.
type group struct {
	value  string
	first  spend.Instant
	totals spend.Totals
	// roots counts those of the lines' runs, and known those whose hidden spend is.
	roots, known int64
	number       uint32            // among the groups that are rows, from 1
	parts        map[string]*group // by the next dimension
	latest       *group            // lines in a row mostly have the same part
}

// mark says that a root counts in a row: it is twice the row's number, plus one
// once the root counts as known.
type mark uint32

// marks keeps a root from counting twice in a row. Most are in very few.
type marks struct {
	first ByRun[[2]mark]
	more  map[[2]int64]mark
}

func (m *marks) count(g *group, l *Line) {
	first := m.first.At(l.rootRowID)
	for i, own := range first {
		if own == 0 || uint32(own/2) == g.number {
			first[i] = g.count(own, l.hiddenKnown)
			return
		}
	}
	key := [2]int64{l.rootRowID, int64(g.number)}
	m.more[key] = g.count(m.more[key], l.hiddenKnown)
}

func (g *group) count(own mark, known bool) mark {
	if own == 0 {
		g.roots, own = g.roots+1, mark(2*g.number)
	}
	if known && own%2 == 0 {
		g.known, own = g.known+1, own+1
	}
	return own
}

func (g *group) sum() Sum { return newSum(g.totals, g.roots, g.known) }

// grouping makes a table of lines, which it takes in order of time.
type grouping struct {
	q     *Query
	names []string
	by    []Dimension

	all   group
	rows  uint32
	marks marks
	// values has those of the last line, whose quarter that is.
	values  []string
	quarter spend.Instant
}

func newGrouping(q *Query, names ...string) *grouping {
	t := &grouping{q: q, names: names, values: make([]string, len(names)), quarter: -1}
	t.marks.more = map[[2]int64]mark{}
	for _, name := range names {
		t.by = append(t.by, DimensionNamed(name))
	}
	return t
}

func (t *grouping) add(l *Line) {
	g := &t.all
	for depth := range t.by {
		if d := &t.by[depth]; !d.temporal || l.Quarter != t.quarter {
			t.values[depth] = d.Value(l, t.q)
		}
		g.totals.Cost += l.Totals.Cost
		if value := t.values[depth]; g.latest == nil || g.latest.value != value {
			g.latest = g.parts[value]
			if g.latest == nil {
				g.open(value, l.Quarter)
			}
		}
		g = g.latest
	}
	if g.number == 0 {
		t.rows++
		g.number = t.rows
	}
	g.totals.Add(l.Totals)
	t.marks.count(g, l)
	t.quarter = l.Quarter
}

func (g *group) open(value string, at spend.Instant) {
	if g.parts == nil {
		g.parts = map[string]*group{}
	}
	g.latest = &group{value: strings.Clone(value), first: at} // or it would keep a whole pack in memory
	g.parts[g.latest.value] = g.latest
}

// total is for a grouping by no dimension.
func (t *grouping) total() Sum { return t.all.sum() }

func (t *grouping) table(total Sum, page Page) *Table {
	table := &Table{By: t.names, Rows: []Row{}, Total: total, RowCount: int(t.rows)}
	if len(t.by) == 0 {
		table.RowCount = 1
	}
	skip := page.start(table.RowCount)
	left := page.end(table.RowCount)
	var flatten func(g *group, values []string)
	flatten = func(g *group, values []string) {
		if left == 0 {
			return
		}
		if len(values) < len(t.by) {
			for _, part := range g.firstParts(left, t.by[len(values)].temporal) {
				flatten(part, append(slices.Clip(values), part.value))
			}
		} else if skip, left = skip-1, left-1; skip < 0 {
			table.Rows = append(table.Rows, Row{Values: values, Sum: g.sum(), by: t.names})
		}
	}
	flatten(&t.all, nil)
	return table
}

func (g *group) firstParts(n int, temporal bool) []*group {
	parts := leaders[*group]{most: n, compare: func(a, b *group) int {
		if temporal {
			return cmp.Compare(a.first, b.first)
		} else if a.totals.Cost != b.totals.Cost {
			return cmp.Compare(b.totals.Cost, a.totals.Cost)
		}
		return strings.Compare(a.value, b.value)
	}}
	for _, part := range g.parts {
		parts.offer(part)
	}
	return parts.sorted()
}

// Sum adds up some lines, which are in order of time.
func (v *View) Sum(lines []Line) Sum {
	all := newGrouping(&v.Query)
	for i := range lines {
		all.add(&lines[i])
	}
	return all.total()
}

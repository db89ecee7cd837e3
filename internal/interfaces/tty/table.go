package tty

import (
	"slices"
	"strings"
)

const (
	gutter = "  "
	// Names are cut to comfortable before a column is dropped, and to narrowest
	// when there is none left to drop.
	comfortable, narrowest = 28, 4
)

// Column describes a column of a table.
type Column struct {
	Title string
	// Number aligns it to the right. Like an Exact one, it is never cut short.
	Number, Exact bool
	// Spare columns are dropped to fit the screen, the highest first. One at
	// zero stays.
	Spare int
}

// Table is rows of cells under a line of titles.
type Table struct {
	Columns []Column
	rows    [][]Span
}

// Row adds a row with a cell for each column.
func (t *Table) Row(cells ...Span) { t.rows = append(t.rows, cells) }

// Table draws a table that fits the screen.
func (s *Screen) Table(t *Table) {
	titles := make([]Span, len(t.Columns))
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		titles[i] = Dim.Of(column.Title)
	}
	rows := append([][]Span{titles}, t.rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(Harmless(cell.Text)))
		}
	}
	if s.columns > 0 {
		t.squeeze(widths, s.columns)
	}

	for _, row := range rows {
		var line []Span
		for i, cell := range row {
			text := Harmless(cell.Text)
			switch {
			case widths[i] == 0:
				continue
			case t.Columns[i].Number:
				text = strings.Repeat(" ", widths[i]-Width(text)) + text
			default:
				text = Fit(text, widths[i])
			}
			line = append(line, cell.Style.Of(text), Plain.Of(gutter))
		}
		s.Line(line[:max(len(line)-1, 0)]...)
	}
}

// squeeze narrows columns until they fit. A dropped one gets the width zero.
func (t *Table) squeeze(widths []int, room int) {
	excess := func() int {
		used := -len(gutter)
		for _, width := range widths {
			if width > 0 {
				used += width + len(gutter)
			}
		}
		return used - room
	}
	cutTo := func(least int) {
		for excess() > 0 {
			widest := -1
			for i, column := range t.Columns {
				if !column.Number && !column.Exact && widths[i] > least && (widest < 0 || widths[i] > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				return
			}
			widths[widest]--
		}
	}

	natural := slices.Clone(widths)
	for cutTo(comfortable); excess() > 0; cutTo(comfortable) {
		spare := -1
		for i, column := range t.Columns {
			if column.Spare > 0 && natural[i] > 0 && (spare < 0 || column.Spare >= t.Columns[spare].Spare) {
				spare = i
			}
		}
		if spare < 0 {
			break
		}
		natural[spare] = 0
		copy(widths, natural)
	}
	cutTo(narrowest)
}

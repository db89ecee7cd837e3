package tty

import (
	"slices"
	"strings"
)

const (
	gutter = "  "
	// To fit the screen, text columns are first truncated to preferredMinWidth. Then
	// columns are dropped. If that is not enough, text is truncated to minWidth.
	preferredMinWidth = 28
	minWidth          = 4
)

// Column describes a column of a table.
type Column struct {
	Title string
	// Number aligns the column to the right, and keeps it from being truncated.
	Number bool
	// NeverTruncate keeps a column of text from being truncated.
	NeverTruncate bool
	// DropOrder, if above zero, lets the column be dropped to fit the screen. The highest is dropped first.
	DropOrder int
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
			widths[i] = max(widths[i], Width(Sanitize(cell.Text)))
		}
	}
	if s.columns > 0 {
		t.shrink(widths, s.columns)
	}

	for _, row := range rows {
		var line []Span
		for i, cell := range row {
			text := Sanitize(cell.Text)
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

// shrink narrows the columns until they fit in room. A dropped column gets the width zero.
func (t *Table) shrink(widths []int, room int) {
	fullWidths := slices.Clone(widths)
	t.truncate(widths, room, preferredMinWidth)
	for totalWidth(widths) > room {
		drop := -1
		for i, column := range t.Columns {
			if column.DropOrder > 0 && fullWidths[i] > 0 && (drop < 0 || column.DropOrder >= t.Columns[drop].DropOrder) {
				drop = i
			}
		}
		if drop < 0 {
			break
		}
		fullWidths[drop] = 0
		copy(widths, fullWidths)
		t.truncate(widths, room, preferredMinWidth)
	}
	t.truncate(widths, room, minWidth)
}

// truncate narrows the widest text columns until all fit in room, but none to less than floor.
func (t *Table) truncate(widths []int, room, floor int) {
	for totalWidth(widths) > room {
		widest := -1
		for i, column := range t.Columns {
			canShrink := !column.Number && !column.NeverTruncate && widths[i] > floor
			if canShrink && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

func totalWidth(widths []int) int {
	total := -len(gutter)
	for _, width := range widths {
		if width > 0 {
			total += width + len(gutter)
		}
	}
	return total
}

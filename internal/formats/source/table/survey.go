package table

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxRowsWithoutID limits the rows of one table that have no id. Each takes some
// memory, so that it can be told apart from an equal row.
const maxRowsWithoutID = 5_000_000

// evidence records which convention, such as a decimal mark, a table's cells have shown.
type evidence[T comparable] struct {
	// shown is the first convention seen. conflict says that another was seen too.
	shown    T
	conflict bool
}

func (c *evidence[T]) add(convention T) {
	var none T
	c.conflict = c.conflict || convention != none && c.shown != none && convention != c.shown
	c.shown = cmp.Or(c.shown, convention)
}

// ambiguousCell is a cell that can be read in two ways.
type ambiguousCell struct {
	line         int64
	column, text string
}

func (s *ambiguousCell) keepFirst(r *row, f field, text string) {
	if s.line == 0 {
		*s = ambiguousCell{r.line, f.String(), text}
	}
}

// survey collects what a whole table shows about how to read its cells.
type survey struct {
	orders evidence[DateOrder]
	// date is the first ambiguous date.
	date     ambiguousCell
	zoneless bool
	// marks has the decimal marks that numbers show by their form. impliedMarks has those that
	// follow from a count being a whole number: in 2.128 tokens, the point separates thousands.
	marks, impliedMarks evidence[Decimal]
	// These are the first ambiguous count, and the first ambiguous cost with each mark.
	count, pointCost, commaCost ambiguousCell
	// plainCounts says that some count has no mark at all. fractions says in which fields
	// some count is written with a fraction, like 2128.000.
	plainCounts bool
	fractions   [firstLabel]bool

	spellings spellings
	withoutID int64
	inner     innerCounts
}

// innerCounts has the input and output tokens of the records that a record contains, by the hash of its id.
type innerCounts map[uint64][2]int64

func (ic innerCounts) add(r *row) {
	if r.cells[outerCall] != "" {
		id := xxh3.HashString(r.cells[outerCall])
		counts := countsOf(r)
		ic[id] = [2]int64{ic[id][0] + counts[0], ic[id][1] + counts[1]}
	}
}

// repeatedBy reports whether a record is only the sum of the records that it contains.
// That happens if two libraries traced the same calls.
func (ic innerCounts) repeatedBy(r *row) bool {
	inner := ic[xxh3.HashString(r.cells[callID])]
	return inner != [2]int64{} && inner == countsOf(r)
}

// countsOf returns a row's input and output tokens. An invalid count is reported later, when the row is read.
func countsOf(r *row) [2]int64 {
	in, _ := parseCount(r.cells[input], Point)
	out, _ := parseCount(r.cells[output], Point)
	return [2]int64{in, out}
}

func (s *survey) add(r *row) error {
	for f, text := range r.cells {
		f := field(f)
		if text == "" {
			continue
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("%s has text that is not UTF-8; save the file again as CSV UTF-8", r.nameOf(f))
		}
		if f.isNumber() {
			s.addNumber(r, f)
		} else if f >= firstLabel {
			s.spellings.add(f, text)
		}
	}
	if m, err := parseTime(r.timeText()); err == nil {
		s.zoneless = s.zoneless || m.zone == nil
		shown, ambiguous := m.order()
		s.orders.add(shown)
		if ambiguous {
			s.date.keepFirst(r, timestamp, r.timeText())
		}
	}
	s.inner.add(r)
	if r.cells[callID] == "" {
		s.withoutID++
		if s.withoutID > maxRowsWithoutID {
			return fmt.Errorf("more than the limit of %s rows with no id; split the file by month",
				spend.Commas(maxRowsWithoutID))
		}
	}
	return nil
}

func (s *survey) addNumber(r *row, f field) {
	number := stripUnits(r.cells[f])
	mark, ambiguous := decimalMarkIn(number)
	switch {
	case !ambiguous:
		s.marks.add(mark)
		s.plainCounts = s.plainCounts || mark == 0 && !f.isMoney()
		s.fractions[f] = s.fractions[f] || mark != 0 && strings.IndexByte(number, byte(mark)) >= 0
	case f == durationMillis: // it may have a fraction, and it does not affect any cost
	case f.isMoney() && mark == Point:
		s.pointCost.keepFirst(r, f, r.cells[f])
	case f.isMoney():
		s.commaCost.keepFirst(r, f, r.cells[f])
	default:
		s.count.keepFirst(r, f, r.cells[f])
		if !strings.HasSuffix(number, "000") {
			s.impliedMarks.add(mark.other())
		}
	}
}

func (s *survey) dateOrder() (DateOrder, error) {
	if s.date.line != 0 && (s.orders.shown == 0 || s.orders.conflict) {
		return 0, &UnreadableError{s.date.line, fmt.Errorf(
			"%s %q may have the day or the month first, and the other rows do not show which; "+
				"add --date-order dmy or --date-order mdy",
			s.date.column, s.date.text)}
	}
	return s.orders.shown, nil
}

// decimal returns the table's decimal mark. If no number proves it, the mark is inferred
// from whole counts, or else from the separator. Neither is trusted if it would make a
// cost a thousand times greater.
func (s *survey) decimal(separator rune) (Decimal, error) {
	if s.marks.shown != 0 && !s.marks.conflict {
		return s.marks.shown, nil
	}
	likely := s.impliedMarks.shown
	if likely == 0 && separator == ',' {
		likely = Point
	}
	unresolved := cmp.Or(s.pointCost, s.commaCost, s.count)
	switch {
	case s.marks.conflict || s.impliedMarks.conflict:
	case likely == Point:
		unresolved = s.commaCost
	case likely == Comma:
		unresolved = s.pointCost
	}
	if unresolved.line != 0 {
		return 0, &UnreadableError{unresolved.line, fmt.Errorf(
			"%s %q may be a fraction or thousands, and the other rows do not show which; "+
				"add --decimal point or --decimal comma",
			unresolved.column, unresolved.text)}
	}
	return cmp.Or(likely, Point), nil
}

package table

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// MaxRowsWithoutID bounds one table's rows that have no id. Each takes some
// bytes of memory, to be told from an equal one.
const MaxRowsWithoutID = 5_000_000

// clues has the ways of writing that a table's cells showed.
type clues[T comparable] struct {
	shown    T
	conflict bool
}

func (c *clues[T]) add(way T) {
	var none T
	c.conflict = c.conflict || way != none && c.shown != none && way != c.shown
	c.shown = cmp.Or(c.shown, way)
}

// sample is a cell that can be read in two ways.
type sample struct {
	line         int64
	column, text string
}

func (s *sample) keepFirst(r *row, f field, text string) {
	if s.line == 0 {
		*s = sample{r.line, f.String(), text}
	}
}

// survey gathers what the whole of a table says of how to read its cells.
type survey struct {
	orders   clues[DateOrder]
	date     sample
	zoneless bool
	// marks has what numbers show by their form, and wholes what follows from a
	// count being whole: 2.128 tokens are thousands.
	marks, wholes clues[Decimal]
	// The first doubtful count, and the first doubtful cost with each mark.
	count, pointCost, commaCost sample
	// plainCounts says that some count has no mark at all, and fractions in which
	// fields one is written with a fraction, like 2128.000.
	plainCounts bool
	fractions   [firstLabel]bool

	spellings spellings
	withoutID int64
	inner     innerCounts
}

// innerCounts has, by the hash of a record's id, the tokens of the records within it.
type innerCounts map[uint64][2]int64

func (ic innerCounts) add(r *row) {
	if r.cells[outerCall] != "" {
		id := xxh3.HashString(r.cells[outerCall])
		counts := countsOf(r)
		ic[id] = [2]int64{ic[id][0] + counts[0], ic[id][1] + counts[1]}
	}
}

// repeatedBy reports whether a record only sums those within it, as one does
// where two libraries traced the same calls.
func (ic innerCounts) repeatedBy(r *row) bool {
	inner := ic[xxh3.HashString(r.cells[callID])]
	return inner != [2]int64{} && inner == countsOf(r)
}

// countsOf returns a row's input and output. A bad count is named when the row is read.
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
	if m, err := parseMoment(r.when()); err == nil {
		s.zoneless = s.zoneless || m.zone == nil
		shown, doubtful := m.order()
		s.orders.add(shown)
		if doubtful {
			s.date.keepFirst(r, timestamp, r.when())
		}
	}
	s.inner.add(r)
	if r.cells[callID] == "" {
		s.withoutID++
		if s.withoutID > MaxRowsWithoutID {
			return fmt.Errorf("more than the limit of %s rows with no id; split the file by month", spend.Commas(MaxRowsWithoutID))
		}
	}
	return nil
}

func (s *survey) addNumber(r *row, f field) {
	number := bare(r.cells[f])
	switch mark, doubtful := markIn(number); {
	case !doubtful:
		s.marks.add(mark)
		s.plainCounts = s.plainCounts || mark == 0 && !f.isMoney()
		s.fractions[f] = s.fractions[f] || mark != 0 && strings.IndexByte(number, byte(mark)) >= 0
	case f == durationMillis: // may have a fraction, and moves no money
	case f.isMoney() && mark == Point:
		s.pointCost.keepFirst(r, f, r.cells[f])
	case f.isMoney():
		s.commaCost.keepFirst(r, f, r.cells[f])
	default:
		s.count.keepFirst(r, f, r.cells[f])
		if !strings.HasSuffix(number, "000") {
			s.wholes.add(mark.other())
		}
	}
}

func (s *survey) dateOrder() (DateOrder, error) {
	if s.date.line != 0 && (s.orders.shown == 0 || s.orders.conflict) {
		return 0, &Refusal{s.date.line, fmt.Errorf(
			"%s %q may have the day or the month first, and the other rows do not settle it; add --date-order dmy or --date-order mdy",
			s.date.column, s.date.text)}
	}
	return s.orders.shown, nil
}

// decimal returns the table's decimal mark. Where no number shows it, whole
// counts and then the separator may, but neither is enough to make a cost a
// thousand times greater.
func (s *survey) decimal(separator rune) (Decimal, error) {
	if s.marks.shown != 0 && !s.marks.conflict {
		return s.marks.shown, nil
	}
	likely := s.wholes.shown
	if likely == 0 && separator == ',' {
		likely = Point
	}
	doubt := cmp.Or(s.pointCost, s.commaCost, s.count)
	switch {
	case s.marks.conflict || s.wholes.conflict:
	case likely == Point:
		doubt = s.commaCost
	case likely == Comma:
		doubt = s.pointCost
	}
	if doubt.line != 0 {
		return 0, &Refusal{doubt.line, fmt.Errorf(
			"%s %q may be a fraction or thousands, and the other rows do not settle it; add --decimal point or --decimal comma",
			doubt.column, doubt.text)}
	}
	return cmp.Or(likely, Point), nil
}

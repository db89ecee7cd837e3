package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/gasto-dev/gasto/internal/spend"
)

// column is one of a table's columns, or a key of its objects.
type column struct {
	name string
	meaning
	known bool
	// filled says that it held something, and used that this was read.
	filled, used bool
	// met says that it was in a header, or held a value other than an object or null.
	met bool

	// look is set for an unknown column, and hasAmounts once such a one has held a number above zero.
	look       look
	hasAmounts bool
	// entered says that the values of an object in it are columns too, and
	// holdsFields that the table's format reads some of those.
	entered, holdsFields bool
}

// columns has those of one table, in the order in which they were met.
type columns struct {
	mapping *Mapping
	all     []*column
	byName  map[string]*column
}

// maxColumns bounds the unknown ones that are remembered, as objects may have
// other keys in every line.
const maxColumns = 1000

func newColumns(mapping *Mapping) *columns {
	return &columns{mapping: mapping, byName: map[string]*column{}}
}

func (cs *columns) named(name string) *column {
	if c := cs.byName[name]; c != nil {
		return c
	}
	c := &column{name: name}
	layout := cs.mapping.layout
	c.meaning, c.known = cs.mapping.meaning(name)
	c.holdsFields = layout.holds(name)
	needless := layout.isNeedless(name)
	c.entered = c.holdsFields || strings.Count(name, ".") < maxNesting && (!needless || len(cs.mapping.fields) > 0)
	if !c.known && !needless {
		c.look = lookOf(name)
	}
	if c.known || c.look != likeNothing && len(cs.all) < 2*maxColumns || len(cs.all) < maxColumns {
		cs.all = append(cs.all, c)
		cs.byName[name] = c
	}
	return c
}

// format returns the one that the columns met so far show, or nil.
func (cs *columns) format() *Format {
	names := map[string]bool{}
	for _, c := range cs.all {
		names[plain(c.name)] = true
	}
	return formatOf(names)
}

func (cs *columns) newRow() *row {
	fields := int(firstAttribute) + len(cs.mapping.attributes)
	return &row{cells: make([]string, fields), from: make([]*column, fields)}
}

func (cs *columns) has(fields ...field) bool {
	return slices.ContainsFunc(cs.all, func(c *column) bool {
		return c.known && c.met && (c.used || !c.numbersOnly) && slices.Contains(fields, c.field)
	})
}

// ignored names the columns of which nothing is stored.
func (cs *columns) ignored() (names []string) {
	for _, c := range cs.all {
		if c.name != "" && !c.used && (c.filled || c.met && !c.known) {
			names = append(names, spend.Name(c.name))
		}
	}
	return names
}

// row has the text of each field in one line of a table.
type row struct {
	line  int64
	cells []string
	from  []*column
	// totals says that the row sums others, and fault why it cannot be read.
	totals bool
	fault  error
	// uncounted is a column of the row that looks like tokens, and is not read.
	uncounted *column
}

func (r *row) reset(line int64) {
	clear(r.cells)
	clear(r.from)
	*r = row{line: line, cells: r.cells, from: r.from}
}

// copy makes r the same as other, in its own memory.
func (r *row) copy(other *row) {
	cells, from := r.cells[:0], r.from[:0]
	*r = *other
	r.cells, r.from = cells, from
	r.cells = append(r.cells, other.cells...)
	r.from = append(r.from, other.from...)
}

// nameOf returns the name of a field's column, for a message.
func (r *row) nameOf(f field) string {
	if r.from[f] == nil {
		return f.String()
	}
	return fmt.Sprintf("the column %q", r.from[f].name)
}

func (r *row) hasAmounts() bool { return cmp.Or(r.cells[cost:durationMillis]...) != "" }

// idle reports whether a row tells of no use, as exports have for a day without any.
func (r *row) idle() bool {
	isUse := func(text string) bool { return text != "" && !isZero(text) }
	return !slices.ContainsFunc(r.cells[cost:durationMillis], isUse) && !isUse(r.cells[requests]) && r.uncounted == nil
}

func (r *row) put(c *column, text string) {
	c.met = true
	c.filled = c.filled || text != ""
	if c.look != likeNothing && isAmount(text) {
		c.hasAmounts = true
		if c.look == likeTokens {
			r.uncounted = c
		}
	}
	if !c.known {
		return
	}
	if c.field != detail {
		text = tidy(text)
	}
	if blank(c.field, text) || c.numbersOnly && strings.Trim(text, "0123456789., '") != "" {
		return
	}
	if rival := r.from[c.field]; rival == nil || c.rank < rival.rank {
		r.cells[c.field], r.from[c.field] = text, c
	}
}

// blank reports whether a cell says that it has no value. An input or output
// that is said to be unknown is not zero, so there the word stays, to be refused.
func blank(f field, text string) bool {
	if text == "" || f == input || f == uncached || f == prompt || f == output {
		return text == ""
	}
	return isOneOf(text, "-", "--", "n/a", "null", "nan", "none", `\N`) || f.isNumber() && isOneOf(text, "na", "–", "—")
}

func isOneOf(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && strings.EqualFold(text, word) })
}

// when returns the row's time, which may be spread over two columns.
func (r *row) when() string {
	date, clock := r.cells[timestamp], r.cells[timeOfDay]
	switch {
	case date == "":
		return clock
	case strings.Contains(clock, ":") && !strings.Contains(date, ":"):
		return date + " " + clock
	}
	return date
}

// sumsOthers reports whether a row is a spreadsheet's totals: it says so in
// place of a time or an id, or it has amounts and nothing else.
func (r *row) sumsOthers(cells []string) bool {
	if saysTotal(r.cells[callID]) || saysTotal(r.cells[runID]) {
		return true
	}
	if when := r.when(); when != "" {
		return saysTotal(when)
	}
	var amounts, others bool
	for f, text := range r.cells {
		if text != "" {
			amounts, others = amounts || field(f).isNumber(), others || !field(f).isNumber()
		}
	}
	return amounts && (!others || slices.ContainsFunc(cells, saysTotal))
}

func saysTotal(text string) bool {
	return isOneOf(strings.Trim(text, " :*"), "total", "totals", "grand total", "subtotal", "sum", "totale", "summe", "gesamt", "suma")
}

// tidy gives one spelling to text that looks the same.
func tidy(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			if utf8.ValidString(text) {
				text = strings.Join(strings.Fields(norm.NFC.String(width.Fold.String(text))), " ")
			}
			break
		}
	}
	return strings.Trim(text, " \t\r\n\x00")
}

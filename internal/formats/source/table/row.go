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

// column is one of a table's columns, or a key of its JSON objects.
type column struct {
	name string
	// meaning is set if known is.
	meaning
	known bool
	// present says that the column was in a header, or held a value other than an object or null.
	present bool
	// filled says that some cell was not empty, and used says that some cell was read.
	filled, used bool

	// guess is set for an unknown column. hasAmounts says that such a column has held a number other than zero.
	guess      columnGuess
	hasAmounts bool
	// flattened says that the values of a JSON object in this column become columns too.
	// holdsFields says that the table's format reads some of those.
	flattened, holdsFields bool
}

// columns has a table's columns, in the order in which they appeared.
type columns struct {
	mapping *Mapping
	all     []*column
	byName  map[string]*column
}

// maxColumns limits the unknown columns that are remembered, since JSON objects may
// have different keys in every line.
const maxColumns = 1000

func newColumns(mapping *Mapping) *columns {
	return &columns{mapping: mapping, byName: map[string]*column{}}
}

// named returns the column with a name, and adds it if it is new.
func (cs *columns) named(name string) *column {
	if c := cs.byName[name]; c != nil {
		return c
	}
	c := &column{name: name}
	layout := cs.mapping.layout
	c.meaning, c.known = cs.mapping.meaning(name)
	c.holdsFields = layout.readsInside(name)
	redundant := layout.isRedundant(name)
	mayBeNeeded := !redundant || len(cs.mapping.fields) > 0
	c.flattened = c.holdsFields || mayBeNeeded && strings.Count(name, ".") < maxNesting
	if !c.known && !redundant {
		c.guess = guessColumn(name)
	}
	if c.known || c.guess != likeNothing && len(cs.all) < 2*maxColumns || len(cs.all) < maxColumns {
		cs.all = append(cs.all, c)
		cs.byName[name] = c
	}
	return c
}

// format returns the known format that the columns so far match, or nil.
func (cs *columns) format() *Format {
	names := map[string]bool{}
	for _, c := range cs.all {
		names[normalizeName(c.name)] = true
	}
	return formatOf(names)
}

func (cs *columns) newRow() *row {
	fields := int(firstAttribute) + len(cs.mapping.attributes)
	return &row{cells: make([]string, fields), from: make([]*column, fields)}
}

// has reports whether the table has a column for any of the fields.
func (cs *columns) has(fields ...field) bool {
	return slices.ContainsFunc(cs.all, func(c *column) bool {
		return c.known && c.present && (c.used || !c.numbersOnly) && slices.Contains(fields, c.field)
	})
}

// ignored lists the columns from which nothing is stored.
func (cs *columns) ignored() (names []string) {
	for _, c := range cs.all {
		if c.name != "" && !c.used && (c.filled || c.present && !c.known) {
			names = append(names, spend.CleanName(c.name))
		}
	}
	return names
}

// row has the text of each field in one line of a table.
type row struct {
	line int64
	// cells has the text of each field, and from has the column that it came from.
	cells []string
	from  []*column
	// totals says that the row is a sum of other rows.
	totals bool
	// err says why the row cannot be read.
	err error
	// uncounted is a column of the row that looks like tokens but is not read.
	uncounted *column
}

func (r *row) reset(line int64) {
	clear(r.cells)
	clear(r.from)
	*r = row{line: line, cells: r.cells, from: r.from}
}

// copy makes r a copy of other, reusing r's memory.
func (r *row) copy(other *row) {
	cells, from := r.cells[:0], r.from[:0]
	cells = append(cells, other.cells...)
	from = append(from, other.from...)
	*r = *other
	r.cells, r.from = cells, from
}

// nameOf returns the name of a field's column, for a message.
func (r *row) nameOf(f field) string {
	if r.from[f] == nil {
		return f.String()
	}
	return fmt.Sprintf("the column %q", r.from[f].name)
}

func (r *row) hasAmounts() bool { return cmp.Or(r.cells[cost:durationMillis]...) != "" }

// idle reports whether a row shows no usage. Exports have such rows for days without any.
func (r *row) idle() bool {
	isUse := func(text string) bool { return text != "" && !isZero(text) }
	return !slices.ContainsFunc(r.cells[cost:durationMillis], isUse) && !isUse(r.cells[requests]) && r.uncounted == nil
}

// put stores a column's text in the field that the column holds.
func (r *row) put(c *column, text string) {
	c.present = true
	c.filled = c.filled || text != ""
	if c.guess != likeNothing && isAmount(text) {
		c.hasAmounts = true
		if c.guess == likeTokens {
			r.uncounted = c
		}
	}
	if !c.known {
		return
	}
	if c.field != detail {
		text = normalizeText(text)
	}
	if blank(c.field, text) || c.numbersOnly && strings.Trim(text, "0123456789., '") != "" {
		return
	}
	if current := r.from[c.field]; current == nil || c.rank < current.rank {
		r.cells[c.field] = text
		r.from[c.field] = c
	}
}

// blank reports whether a cell means "no value". An input or output count such as "n/a"
// is unknown and not zero, so it is not blank, and the row is rejected later.
func blank(f field, text string) bool {
	if text == "" || f == input || f == uncached || f == prompt || f == output {
		return text == ""
	}
	if f.isNumber() && isOneOf(text, "na", "–", "—") {
		return true
	}
	return isOneOf(text, "-", "--", "n/a", "null", "nan", "none", `\N`)
}

func isOneOf(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) == len(text) && strings.EqualFold(text, word)
	})
}

// timeText returns the row's time, which may be spread over two columns.
func (r *row) timeText() string {
	date := r.cells[timestamp]
	clock := r.cells[timeOfDay]
	switch {
	case date == "":
		return clock
	case strings.Contains(clock, ":") && !strings.Contains(date, ":"):
		return date + " " + clock
	}
	return date
}

// sumsOthers reports whether a row is a spreadsheet's totals. Either it has a word like
// "total" instead of a time or an id, or it has amounts and nothing else.
func (r *row) sumsOthers(cells []string) bool {
	if saysTotal(r.cells[callID]) || saysTotal(r.cells[runID]) {
		return true
	}
	if when := r.timeText(); when != "" {
		return saysTotal(when)
	}
	var amounts, others bool
	for f, text := range r.cells {
		if text != "" {
			amounts = amounts || field(f).isNumber()
			others = others || !field(f).isNumber()
		}
	}
	return amounts && (!others || slices.ContainsFunc(cells, saysTotal))
}

func saysTotal(text string) bool {
	word := strings.Trim(text, " :*")
	return isOneOf(word, "total", "totals", "grand total", "subtotal", "sum", "totale", "summe", "gesamt", "suma")
}

// normalizeText trims text, and gives the same Unicode form to text that looks the same.
func normalizeText(text string) string {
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

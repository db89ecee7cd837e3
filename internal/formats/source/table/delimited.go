package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (d dialect) csvReader(in io.Reader) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma = d.separator
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	r.LazyQuotes = d.looseQuotes
	r.TrimLeadingSpace = d.separator != '\t' // trimming tabs would remove empty cells
	return r
}

// delimited reads the rows of CSV, TSV and similar formats.
type delimited struct {
	dialect
	csv    *csv.Reader
	header []*column
	// nested reads the objects that some formats write into a cell.
	nested objects
	// width is the number of cells in a row. Rows may end in empty cells that the header lacks.
	width int
}

func newDelimited(in *textReader, d dialect, cs *columns) (*delimited, error) {
	for range d.headerLine - 1 {
		if _, err := in.ReadBytes('\n'); err != nil {
			return nil, err
		}
	}
	r := &delimited{dialect: d, csv: d.csvReader(in), nested: objects{columns: cs}}
	names, err := r.csv.Read()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		c := cs.named(normalizeText(name))
		if c.known && slices.Contains(r.header, c) {
			err := fmt.Errorf("two columns are named %q; rename or remove one", c.name)
			return nil, &UnreadableError{int64(d.headerLine), err}
		}
		c.present = true
		r.header = append(r.header, c)
	}
	return r, nil
}

func (d *delimited) next(r *row) error {
	for {
		cells, err := d.csv.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			r.reset(int64(d.headerLine - 1 + broken.StartLine))
			if errors.Is(err, csv.ErrBareQuote) {
				return err
			}
			r.err = errOpenQuote
			if broken.Line > broken.StartLine {
				return &UnreadableError{r.line, errOpenQuote} // the open quote swallowed an unknown number of rows
			}
			return nil
		}
		if err != nil {
			return err
		}

		line, _ := d.csv.FieldPos(0)
		r.reset(int64(d.headerLine - 1 + line))
		if d.looseQuotes && slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			return &UnreadableError{r.line, errOpenQuote}
		}
		if d.holdsData(cells) {
			d.fill(r, cells)
			return nil
		}
	}
}

var errOpenQuote = errors.New(`a quote is not closed where its cell ends; write a quote within a quoted cell as ""`)

// holdsData is false for an empty row, the end of a Markdown code fence, and a
// repeated header in files that were concatenated.
func (d *delimited) holdsData(cells []string) bool {
	for i, cell := range cells {
		cell = strings.Trim(cell, " \t\u00a0\ufeff`")
		if cell != "" && (i >= len(d.header) || cell != d.header[i].name) {
			return true
		}
	}
	return false
}

func (d *delimited) fill(r *row, cells []string) {
	named := min(len(cells), len(d.header))
	for i, cell := range cells[:named] {
		d.nested.cell(r, d.header[i], cell)
	}
	r.totals = r.sumsOthers(cells)
	if r.totals {
		return
	}
	overflows := strings.TrimSpace(strings.Join(cells[named:], "")) != ""
	if d.width == 0 && !overflows {
		d.width = len(cells)
	}
	switch {
	case overflows || len(cells) > max(d.width, len(d.header)):
		r.err = fmt.Errorf("%d cells under %d columns; put quotes around a cell that holds %q",
			len(cells), len(d.header), d.separator)
	case slices.ContainsFunc(d.header[named:], func(c *column) bool { return c.known }):
		r.err = fmt.Errorf("the row ends after %d of %d columns", len(cells), len(d.header))
	}
}

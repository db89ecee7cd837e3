// Package table imports calls, runs and providers' statements from CSV, TSV and JSON,
// whether a program wrote the file or a spreadsheet saved it.
//
// A table is read twice. Open scans all of it to resolve what a single cell leaves
// ambiguous, such as the decimal mark or the order of day and month, and rejects the
// table if it cannot. Read then converts the rows.
//
// columns.go maps column names to fields, sighting.go converts a row, and providers.go
// lists the known exports of providers and proxies. compare.go decides whether a file
// is a new version of one that was imported before.
package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// defaultBatchRows is large enough to spread the cost of a commit, and small enough to hold in memory.
const defaultBatchRows = 4096

// Options say what a table does not say itself.
type Options struct {
	Mapping   Mapping
	DateOrder DateOrder
	Decimal   Decimal
	// Zone is the zone of the times that do not name one. Nil means UTC.
	Zone *time.Location
	// Revision is the base of the rows' revisions. It must exceed that of any earlier
	// import by that import's number of lines, so that a corrected row replaces the old one.
	Revision int64
	// BatchRows is the most rows in one batch. Zero means defaultBatchRows.
	BatchRows int
}

func (t *Table) batchRows() int { return cmp.Or(t.options.BatchRows, defaultBatchRows) }

// UnreadableError says why a whole table cannot be imported.
type UnreadableError struct {
	Line int64 // zero if no single line is the cause
	Err  error
}

func (r *UnreadableError) Error() string { return r.Err.Error() }

// Table is a file that Open has checked.
type Table struct {
	// Format is nil for a custom table, whose columns the user chose.
	Format *Format
	// Ignored lists the columns of a custom table that are not stored.
	Ignored []string
	// Uncounted lists the columns of any table that look like money or tokens, and are not stored.
	Uncounted []string
	// Totals has the numbers of the first lines that are sums of other rows, and so are skipped.
	Totals []int64
	// Zoneless says that some of its times name no zone.
	Zoneless bool
	// Export is set for a table that gasto wrote. Read fills it in.
	Export *Export

	open    func() (io.ReadCloser, error)
	options Options
	dialect dialect
	columns *columns
	// letterCase has the most common letter case of each label.
	letterCase map[spelling]string
	inner      innerCounts
	// hasInput and hasOutput say that the table has such a column, so an empty cell is a missing count.
	hasInput, hasOutput bool
	// wholeCounts is true for the fields whose counts are never written with a fraction.
	// In those, 10.000 is ten thousand, whatever decimal mark the dollars have.
	wholeCounts [firstLabel]bool
}

// Open checks a whole table, and stores nothing. If the table could be misread, the
// error says why and at which line. open must reopen the file each time it is called.
func Open(open func() (io.ReadCloser, error), options Options) (*Table, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	t := &Table{open: open, options: options}
	file, err := open()
	if err != nil {
		return nil, err
	}
	head, _ := io.ReadAll(io.LimitReader(file, HeadBytes)) // a later read reports any error
	d, found := detect(head, &options.Mapping)
	if d.separator == 0 && d.format == nil { // a JSON row with long text may show its format only at its end
		more, _ := io.ReadAll(io.LimitReader(file, LongHeadBytes))
		d, found = detect(append(head, more...), &options.Mapping)
	}
	_ = file.Close() // it was only read
	if !found {
		return nil, &UnreadableError{Err: errNoHeader}
	}

	t.dialect = d
	t.Format = d.format
	if t.Format != nil {
		t.options.Mapping = options.Mapping.with(t.Format)
		t.options.Zone = time.UTC // all known formats write their times in UTC
	}
	err = t.scan()
	if errors.Is(err, csv.ErrBareQuote) {
		t.dialect.looseQuotes = true
		err = t.scan()
	}
	return t, err
}

var errNoHeader = errors.New("no line names columns that gasto knows; name them with --column FIELD=COLUMN")

// scan reads all the rows, checks the columns, and infers the options that the user did not give.
func (t *Table) scan() error {
	const maxTotalsListed = 20
	t.inner = innerCounts{}
	s := survey{spellings: spellings{}, inner: t.inner}
	t.Totals = nil
	t.columns = newColumns(&t.options.Mapping)
	err := t.eachRow(func(r *row) error {
		if r.cells[detail] != "" {
			t.Export = &Export{}
			return io.EOF // nothing in gasto's own export is ambiguous
		}
		if r.totals && len(t.Totals) < maxTotalsListed {
			t.Totals = append(t.Totals, r.line)
		}
		if !r.totals && r.err == nil {
			if err := s.add(r); err != nil {
				return &UnreadableError{r.line, err}
			}
		}
		return nil
	})
	if t.Export != nil {
		return nil
	}
	if err != nil {
		return err
	}
	if err := checkColumns(t.columns); err != nil {
		return &UnreadableError{int64(t.dialect.headerLine), err}
	}
	t.Uncounted = t.columns.uncounted(likeMoney, likeTokens)
	t.letterCase = s.spellings.mostCommon()
	if t.Format == nil {
		t.Ignored = t.columns.ignored()
		t.Zoneless = s.zoneless
		t.hasInput = t.columns.has(input, uncached, prompt)
		t.hasOutput = t.columns.has(output)
	}

	if t.dialect.separator == 0 {
		t.options.Decimal = Point // JSON always uses a point
	} else if t.options.Decimal == 0 {
		for f, hasFractions := range s.fractions {
			t.wholeCounts[f] = s.plainCounts && !hasFractions
		}
		t.options.Decimal, err = s.decimal(t.dialect.separator)
		if err != nil {
			return err
		}
	}
	if t.options.DateOrder == 0 {
		t.options.DateOrder, err = s.dateOrder()
	}
	return err
}

// Read passes the rows to emit in batches, and reports each invalid row to skip.
// A row with an id is a call, and a row without one is a run's totals.
func (t *Table) Read(emit func(spend.Batch) error, skip func(line int64, err error)) error {
	if t.Export != nil {
		return t.readExport(emit, skip)
	}
	var batch spend.Batch
	seen := keyCounter{}
	err := t.eachRow(func(r *row) error {
		if r.totals || t.inner.repeatedBy(r) {
			return nil
		}
		if r.err == nil {
			r.err = t.add(&batch, r, seen)
		}
		if r.err != nil {
			skip(r.line, r.err)
		}
		if max(len(batch.Runs), len(batch.Sightings)) < t.batchRows() {
			return nil
		}
		full := batch
		batch = spend.Batch{}
		return emit(full)
	})
	if err != nil || batch.Runs == nil && batch.Sightings == nil {
		return err
	}
	return emit(batch)
}

// eachRow visits the rows in order. A row is valid only until visit returns.
func (t *Table) eachRow(visit func(*row) error) error {
	file, err := t.open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	in := newTextReader(file)
	next := newObjects(in, t.dialect, t.columns).next
	if t.dialect.separator != 0 {
		rows, err := newDelimited(in, t.dialect, t.columns)
		if err != nil {
			return err
		}
		next = rows.next
	}

	r := t.columns.newRow()
	for {
		err := next(r)
		in.sinceRow = 0
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongRow):
			return &UnreadableError{r.line, err}
		case err != nil:
			return err
		}
		for _, c := range r.from {
			if c != nil {
				c.used = true
			}
		}
		if t.Format != nil && r.err == nil && !r.totals && !t.Format.prepare(r) {
			continue
		}
		for f, value := range t.options.Mapping.fixed {
			r.cells[f] = cmp.Or(r.cells[f], value)
		}
		if err := visit(r); err != nil {
			return err
		}
	}
}

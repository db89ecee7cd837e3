// Package table reads calls, runs and providers' statements from CSV, TSV and
// JSON, as programs write them and as spreadsheets save them.
//
// A table is read twice. Open looks at all of it, to settle what one cell
// leaves in doubt or else to refuse it, and Read then hands over its rows.
package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// batchRows spreads the cost of a commit, and is few enough to hold in memory.
const batchRows = 4096

// Options say what a table does not say itself.
type Options struct {
	Mapping   Mapping
	DateOrder DateOrder
	Decimal   Decimal
	// Zone is that of the times which have none. Nil is UTC.
	Zone *time.Location
	// Revision must be greater than that of any earlier reading by its number
	// of lines, so that a corrected row replaces the one before it.
	Revision int64
}

// Refusal is why none of a table can be read.
type Refusal struct {
	Line int64 // zero for the whole table
	Err  error
}

func (r *Refusal) Error() string { return r.Err.Error() }

// Table is a file that has been found fit to read.
type Table struct {
	// Format is nil for a table of the user's own.
	Format *Format
	// Ignored names such a table's columns of which nothing is stored, and
	// Uncounted those of any table that look like money or tokens too.
	Ignored, Uncounted []string
	// Totals has the first lines that sum other rows, and so are left out.
	Totals []int64
	// Zoneless says that some of its times name no zone.
	Zoneless bool
	// Export is set for a table that gasto wrote, and Read fills it in.
	Export *Export

	open    func() (io.ReadCloser, error)
	options Options
	dialect dialect
	columns *columns
	spelt   map[spelling]string
	inner   innerCounts
	// hasInput and hasOutput tell an empty count from one that no row has.
	hasInput, hasOutput bool
	// wholeCounts has the fields whose counts are written with no fraction, so
	// that 10.000 is thousands there whatever mark the dollars have.
	wholeCounts [firstLabel]bool
}

// Open checks a table from end to end, and stores nothing. It returns a
// *Refusal for one that would be misread. open gives the file anew each time.
func Open(open func() (io.ReadCloser, error), options Options) (*Table, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	t := &Table{open: open, options: options}
	file, err := open()
	if err != nil {
		return nil, err
	}
	head, _ := io.ReadAll(io.LimitReader(file, HeadBytes)) // a fault is met again by whoever reads on
	d, found := detect(head, &options.Mapping)
	if d.separator == 0 && d.format == nil { // a row with much text may show its format only at its end
		more, _ := io.ReadAll(io.LimitReader(file, LongHeadBytes))
		d, found = detect(append(head, more...), &options.Mapping)
	}
	_ = file.Close()
	if !found { // it was only read
		return nil, &Refusal{Err: errors.New("no line names columns that gasto knows; name them with --column FIELD=COLUMN")}
	}

	t.dialect, t.Format = d, d.format
	if t.Format != nil {
		t.options.Mapping = options.Mapping.with(t.Format)
		t.options.Zone = time.UTC // as all of these write their times
	}
	err = t.settle()
	if errors.Is(err, csv.ErrBareQuote) {
		t.dialect.looseQuotes = true
		err = t.settle()
	}
	return t, err
}

// settle fills in the options that were left to the table.
func (t *Table) settle() error {
	const namedTotals = 20
	t.inner = innerCounts{}
	s := survey{spellings: spellings{}, inner: t.inner}
	t.Totals = nil
	t.columns = newColumns(&t.options.Mapping)
	err := t.eachRow(func(r *row) error {
		if r.cells[detail] != "" {
			t.Export = &Export{}
			return io.EOF // its rows leave nothing in doubt
		}
		if r.totals && len(t.Totals) < namedTotals {
			t.Totals = append(t.Totals, r.line)
		}
		if !r.totals && r.fault == nil {
			if err := s.add(r); err != nil {
				return &Refusal{r.line, err}
			}
		}
		return nil
	})
	if t.Export != nil {
		return nil
	} else if err != nil {
		return err
	}
	if err := checkColumns(t.columns); err != nil {
		return &Refusal{int64(t.dialect.headerLine), err}
	}
	t.Uncounted, t.spelt = t.columns.uncounted(likeMoney, likeTokens), s.spellings.commonest()
	if t.Format == nil {
		t.Ignored = t.columns.ignored()
		t.Zoneless = s.zoneless
		t.hasInput, t.hasOutput = t.columns.has(input, uncached, prompt), t.columns.has(output)
	}

	if t.dialect.separator == 0 {
		t.options.Decimal = Point // as JSON has it
	} else if t.options.Decimal == 0 {
		for f, hasFractions := range s.fractions {
			t.wholeCounts[f] = s.plainCounts && !hasFractions
		}
		if t.options.Decimal, err = s.decimal(t.dialect.separator); err != nil {
			return err
		}
	}
	if t.options.DateOrder == 0 {
		t.options.DateOrder, err = s.dateOrder()
	}
	return err
}

// Read hands the rows to emit in batches, and tells skip of each that is bad.
// A row with an id is a call, and one without is a run's totals.
func (t *Table) Read(emit func(spend.Batch) error, skip func(line int64, err error)) error {
	if t.Export != nil {
		return t.readExport(emit, skip)
	}
	var batch spend.Batch
	seen := identities{}
	err := t.eachRow(func(r *row) error {
		if r.totals || t.inner.repeatedBy(r) {
			return nil
		}
		if r.fault == nil {
			r.fault = t.add(&batch, r, seen)
		}
		if r.fault != nil {
			skip(r.line, r.fault)
		}
		if max(len(batch.Runs), len(batch.Sightings)) < batchRows {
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

// eachRow visits the rows in order. Each is valid until the visit ends.
func (t *Table) eachRow(visit func(*row) error) error {
	file, err := t.open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	in := newText(file)
	next := newObjects(in, t.dialect, t.columns).next
	if t.dialect.separator != 0 {
		rows, err := newDelimited(in, t.dialect, t.columns)
		if err != nil {
			return err
		}
		next = rows.next
	}

	for r := t.columns.newRow(); ; in.sinceRow = 0 {
		switch err := next(r); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongRow):
			return &Refusal{r.line, err}
		case err != nil:
			return err
		}
		for _, c := range r.from {
			if c != nil {
				c.used = true
			}
		}
		if t.Format != nil && r.fault == nil && !r.totals && !t.Format.prepare(r) {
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

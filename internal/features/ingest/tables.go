package ingest

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/teamsync"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
)

// runsPerWrite keeps each write short when an export's provenance is stored.
const runsPerWrite = 256

// Table says how one table was imported.
type Table struct {
	Path string `json:"path"`
	// Format names a provider's export format. Statement is set if the table has the provider's totals.
	Format    string `json:"format,omitempty"`
	Statement bool   `json:"statement,omitempty"`
	// Ignored names the columns of which nothing was stored, and Uncounted
	// those among them that look like money or tokens.
	Ignored   []string `json:"ignored_columns,omitempty"`
	Uncounted []string `json:"uncounted_columns,omitempty"`
	// Totals has the lines that were left out because they sum the others.
	Totals []int64 `json:"totals_lines,omitempty"`
	// Zoneless is set if some of its times name no time zone.
	Zoneless bool `json:"zoneless_times,omitempty"`
	// Replaced counts the rows of earlier imports that it took out of the bill.
	Replaced int64 `json:"replaced_rows,omitempty"`
	// Namesake is set if an unrelated table was imported from the same path before. That one was kept.
	Namesake bool `json:"kept_earlier_file,omitempty"`
	// Lookalike is set if an earlier table has the same times and labels but other amounts. That one was kept.
	Lookalike bool `json:"kept_similar_file,omitempty"`
	// Export is set if `gasto export` wrote the table, and OtherPrices if it did so with other prices.
	Export      bool `json:"export,omitempty"`
	OtherPrices bool `json:"other_prices,omitempty"`
}

// openedTable is a table that passed its checks, with the import that it will be stored as.
type openedTable struct {
	*table.Table
	meter.Import
	outline table.Fingerprint
	// incomplete is set if some lines cannot be read.
	incomplete bool
}

// openTable checks a table and summarizes its rows. It stores nothing.
func (im *importer) openTable(path string, open opener) (r *openedTable, err error) {
	// A row's revision is this plus its line number. Reading a line takes more than
	// a nanosecond, so this is above every earlier revision.
	im.tables.Revision = time.Now().UnixNano()
	r = &openedTable{Import: meter.Import{
		ID: rand.Text(), Workspace: im.options.Workspace, PathHash: pathHash(path),
		Revision: im.tables.Revision, Command: im.beganNanos,
	}}
	r.Table, err = table.Open(open, im.tables)
	if err != nil {
		return nil, err
	}
	if r.Export != nil {
		return r, nil
	}
	if r.Table.Format != nil {
		r.Import.Format = r.Table.Format.Name
	}
	r.Digest, err = digestOf(open)
	if err != nil || len(im.earlier) == 0 { // then there is nothing to compare it with
		return r, err
	}
	err = r.Read(func(batch spend.Batch) error {
		for _, s := range batch.Sightings {
			r.outline.Add(s)
		}
		return nil
	}, func(int64, error) { r.incomplete = true })
	r.First, r.Last = r.outline.First, r.outline.Last
	return r, err
}

func pathHash(path string) int64 { return int64(xxh3.HashString(path) | 1) }

func digestOf(open opener) (int64, error) {
	in, err := open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = in.Close() }() // it was only read
	hash := xxh3.New()
	_, err = io.Copy(hash, in)
	return int64(hash.Sum64() | 1), err
}

func (im *importer) readTable(ctx context.Context, path string, open opener, skip func(int64, error)) error {
	im.databaseErr = im.listEarlier(ctx)
	if im.databaseErr != nil {
		return im.databaseErr
	}
	im.tables.BatchRows, im.databaseErr = im.meter.CallsPerStep(ctx)
	if im.databaseErr != nil {
		return im.databaseErr
	}
	r, err := im.openTable(path, open)
	if err != nil {
		return err
	}
	im.Tables = append(im.Tables, Table{
		Path: path, Format: r.Import.Format, Statement: r.isStatement(),
		Ignored: r.Ignored, Uncounted: r.Uncounted, Totals: r.Totals, Zoneless: r.Zoneless, Export: r.Export != nil,
	})
	result := &im.Tables[len(im.Tables)-1]
	if r.Export != nil {
		return im.readExport(ctx, r.Table, result, skip)
	}

	downloadTime, err := im.downloadTimes(ctx, r)
	im.databaseErr = err
	if err != nil {
		return err
	}
	replaced, err := im.withdrawEarlier(ctx, r, result)
	im.databaseErr = err
	if err != nil {
		return err
	}
	record := func(batch spend.Batch) error {
		for _, s := range batch.Sightings {
			r.First = spend.Earliest(r.First, s.At)
			r.Last = max(r.Last, s.At)
			if s.Kind == spend.Statement {
				s.Born = downloadTime(s.At.Truncate(statement.Day))
			}
		}
		return im.count(im.meter.RecordImport(ctx, r.Import, batch))
	}
	if err := readAhead(record, func(emit emitter) error { return r.Read(emit, skip) }); err != nil {
		return err
	}
	if r.Last == 0 { // it has no rows
		return nil
	}
	im.earlier = slices.DeleteFunc(im.earlier, func(old meter.Import) bool { return slices.Contains(replaced, old) })
	im.earlier = append(im.earlier, r.Import)
	if replaced != nil {
		im.databaseErr = im.meter.FinishImport(ctx, r.Import, replaced)
	}
	return im.databaseErr
}

func (r *openedTable) isStatement() bool { return r.Table.Format != nil && r.Table.Format.Statement }

// downloadTimes returns a function that dates each day of a statement. The
// date orders the statement among other downloads that cover the same day. It
// is when the statement's content was first imported, or zero where the order
// of the imports does not show which download is newer.
func (im *importer) downloadTimes(ctx context.Context, r *openedTable) (func(spend.Instant) spend.Instant, error) {
	known := map[spend.Instant]spend.Instant{}
	lastDay := r.Last.Truncate(statement.Day)
	for _, old := range im.earlier {
		goesFurther := old.First <= r.Last && old.Last >= lastDay.Add(statement.Day)
		if r.isStatement() && old.Format == r.Import.Format && goesFurther {
			known[lastDay] = 0 // r may be an older download, whose last day was still growing
		}
	}
	var err error
	sameContent := slices.IndexFunc(im.earlier, func(old meter.Import) bool { return old.Digest == r.Digest })
	if sameContent >= 0 && r.isStatement() {
		err = im.meter.EachImportedRow(ctx, im.earlier[sameContent], func(s *spend.Sighting) {
			known[s.At.Truncate(statement.Day)] = s.Born
		})
	}
	return func(day spend.Instant) spend.Instant {
		if born, ok := known[day]; ok {
			return born
		}
		return spend.InstantOf(time.Unix(0, im.beganNanos))
	}, err
}

// readExport records a table that `gasto export` wrote, and notes where it came from.
func (im *importer) readExport(ctx context.Context, t *table.Table, result *Table, skip func(int64, error)) error {
	provenance, err := teamsync.NewProvenance(ctx, im.meter.DB())
	if err == nil {
		err = readAhead(im.recorder(ctx), func(emit emitter) error { return t.Read(emit, skip) })
	}
	if err != nil || t.Export.Identity == "" {
		return err
	}
	result.OtherPrices = t.Export.Prices != im.meter.Book().Fingerprint()
	for runs := range slices.Chunk(t.Export.Runs, runsPerWrite) {
		if err := provenance.MarkSent(ctx, t.Export.Identity, runs); err != nil {
			return err
		}
	}
	return nil
}

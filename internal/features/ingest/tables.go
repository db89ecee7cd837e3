package ingest

import (
	"cmp"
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

const (
	// runsPerNote keeps each write of an export's provenance short.
	runsPerNote = 256
	// mostNeighbours bounds the imports from other paths that a table is compared
	// with, since a folder may hold thousands of one period.
	mostNeighbours = 16
	// widestOffset is how far a zone's clocks may be from UTC.
	widestOffset = 14 * time.Hour
)

// Table is a table that was read.
type Table struct {
	Path string `json:"path"`
	// Format names a provider's export, and Statement says that it has the provider's totals.
	Format    string `json:"format,omitempty"`
	Statement bool   `json:"statement,omitempty"`
	// Ignored names the columns of which nothing was stored, and Uncounted those
	// that look like money or tokens too.
	Ignored   []string `json:"ignored_columns,omitempty"`
	Uncounted []string `json:"uncounted_columns,omitempty"`
	// Totals has the lines that were left out because they sum the others.
	Totals []int64 `json:"totals_lines,omitempty"`
	// Zoneless says that some of its times name no zone.
	Zoneless bool `json:"zoneless_times,omitempty"`
	// Replaced counts the rows of earlier imports that it took out of the bill.
	// Namesake says that an earlier file of its path was another, and was kept.
	Replaced int64 `json:"replaced_rows,omitempty"`
	Namesake bool  `json:"kept_earlier_file,omitempty"`
	// Lookalike says that an earlier file has its times and labels with other amounts, and was kept.
	Lookalike bool `json:"kept_similar_file,omitempty"`
	// Export says that a gasto wrote it, and OtherPrices that its prices were not this one's.
	Export      bool `json:"export,omitempty"`
	OtherPrices bool `json:"other_prices,omitempty"`
}

// reading is a table that was found fit to read, and what it is to be stored as.
type reading struct {
	*table.Table
	meter.Import
	outline table.Outline
	// incomplete says that some lines cannot be read.
	incomplete bool
}

// openTable reads a table through, and stores nothing.
func (im *importer) openTable(path string, open opener) (r *reading, err error) {
	// No line is read in a nanosecond, so this is past every earlier revision.
	im.tables.Revision = time.Now().UnixNano()
	r = &reading{Import: meter.Import{
		ID: rand.Text(), Workspace: im.options.Workspace, PathHash: pathHash(path), Revision: im.tables.Revision, Command: im.began,
	}}
	if r.Table, err = table.Open(open, im.tables); err != nil {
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
	im.failed = im.listEarlier(ctx)
	if im.failed != nil {
		return im.failed
	}
	r, err := im.openTable(path, open)
	if err != nil {
		return err
	}
	im.Tables = append(im.Tables, Table{
		Path: path, Format: r.Import.Format, Statement: r.isStatement(), Ignored: r.Ignored, Uncounted: r.Uncounted,
		Totals: r.Totals, Zoneless: r.Zoneless, Export: r.Export != nil,
	})
	result := &im.Tables[len(im.Tables)-1]
	if r.Export != nil {
		return im.readExport(ctx, r.Table, result, skip)
	}

	bornOn, err := im.datesOfDownload(ctx, r)
	im.failed = err
	if err != nil {
		return err
	}
	replaced, err := im.withdrawEarlier(ctx, r, result)
	im.failed = err
	if err != nil {
		return err
	}
	record := func(batch spend.Batch) error {
		for _, s := range batch.Sightings {
			r.First = spend.Earliest(r.First, s.At)
			r.Last = max(r.Last, s.At)
			if s.Kind == spend.Statement {
				s.Born = bornOn(s.At.Truncate(statement.Day))
			}
		}
		return im.count(im.meter.RecordImport(ctx, r.Import, batch))
	}
	if err := readAhead(record, func(emit emitter) error { return r.Read(emit, skip) }); err != nil {
		return err
	}
	if r.Last == 0 { // it gave nothing
		return nil
	}
	im.earlier = append(slices.DeleteFunc(im.earlier, func(old meter.Import) bool { return slices.Contains(replaced, old) }), r.Import)
	if replaced != nil {
		im.failed = im.meter.FinishImport(ctx, r.Import, replaced)
	}
	return im.failed
}

func (r *reading) isStatement() bool { return r.Table.Format != nil && r.Table.Format.Statement }

// datesOfDownload returns, for each day of a statement, the time by which it is
// ordered among the other downloads of that day: when its content was first
// imported. That is zero where the order of imports says nothing.
func (im *importer) datesOfDownload(ctx context.Context, r *reading) (func(day spend.Instant) spend.Instant, error) {
	known := map[spend.Instant]spend.Instant{}
	lastDay := r.Last.Truncate(statement.Day)
	for _, old := range im.earlier {
		if r.isStatement() && old.Format == r.Import.Format && old.First <= r.Last && old.Last >= lastDay.Add(statement.Day) {
			known[lastDay] = 0 // it may be an older download, whose last day was still growing
		}
	}
	var err error
	if i := slices.IndexFunc(im.earlier, func(old meter.Import) bool { return old.Digest == r.Digest }); i >= 0 && r.isStatement() {
		err = im.meter.EachImportedRow(ctx, im.earlier[i], func(s *spend.Sighting) { known[s.At.Truncate(statement.Day)] = s.Born })
	}
	return func(day spend.Instant) spend.Instant {
		if born, ok := known[day]; ok {
			return born
		}
		return spend.InstantOf(time.Unix(0, im.began))
	}, err
}

// withdrawEarlier takes out of the bill the rows that a table corrects or no
// longer has. It returns the imports that the table wholly replaces.
func (im *importer) withdrawEarlier(ctx context.Context, r *reading, result *Table) (replaced []meter.Import, err error) {
	withdrawal := im.meter.NewWithdrawal(r.Workspace)
	relatives := im.possibleRelatives(r)
	successions := make([]table.Succession, len(relatives))
	for i, old := range relatives {
		if successions[i], err = im.compare(ctx, old, r); err != nil {
			return nil, err
		}
		if successions[i].Whole {
			replaced = append(replaced, old)
		}
		result.Lookalike = result.Lookalike || successions[i].Lookalike && old.Command != r.Command
	}
	if replaced != nil {
		r.ID = replaced[0].ID // so that a server takes a statement in the place of the one pushed before
	}
	result.Namesake = replaced == nil && r.Last != 0 && slices.ContainsFunc(im.earlier, func(old meter.Import) bool { return old.PathHash == r.PathHash })

	for i, old := range relatives {
		if !successions[i].ReplacesAny() {
			continue
		}
		if err := withdrawal.Replace(ctx, old, r.ID, successions[i].Replaces); err != nil {
			return nil, err
		}
	}
	result.Replaced = withdrawal.Rows
	return replaced, withdrawal.Finish(ctx, slices.DeleteFunc(slices.Clone(im.earlier), func(old meter.Import) bool {
		return !slices.ContainsFunc(relatives, func(relative meter.Import) bool { return overlap(old, relative) })
	}))
}

func (im *importer) listEarlier(ctx context.Context) (err error) {
	if im.earlier == nil {
		im.earlier, err = im.meter.Imports(ctx, im.options.Workspace)
	}
	return err
}

// possibleRelatives returns the imports of which a table may be a new version, the latest first.
func (im *importer) possibleRelatives(r *reading) (relatives []meter.Import) {
	neighbours, namesakes := 0, 0
	for _, old := range slices.Backward(im.earlier) {
		switch {
		case old.PathHash == r.PathHash && old.Format == r.Import.Format:
			namesakes++
			if namesakes > 1 && old.Digest != r.Digest && !overlap(old, r.Import) {
				continue
			}
		case old.PathHash == 0:
			widened := meter.Import{First: old.First.Add(-widestOffset), Last: old.Last.Add(widestOffset)}
			if !overlap(widened, r.Import) {
				continue
			}
		// Statements of one period need no comparing, as they never add up.
		case r.isStatement() || old.Format != r.Import.Format || !overlap(old, r.Import) || neighbours == mostNeighbours:
			continue
		default:
			neighbours++
		}
		relatives = append(relatives, old)
	}
	return relatives
}

func overlap(a, b meter.Import) bool {
	return a.First.Truncate(time.Minute) <= b.Last && b.First.Truncate(time.Minute) <= a.Last
}

func (im *importer) compare(ctx context.Context, old meter.Import, r *reading) (table.Succession, error) {
	samePath := old.PathHash == r.PathHash
	kin := table.Kinship{
		SamePath: samePath, SameContent: samePath && old.Digest == r.Digest,
		Unnamed: old.PathHash == 0, Export: r.Table.Format != nil, Incomplete: r.incomplete,
	}
	// gasto 0.1.0 read an export's times in this machine's zone, where they name none.
	mayBeShifted := kin.Unnamed && kin.Export
	var rows, shifted table.Outline
	err := im.meter.EachImportedRow(ctx, old, func(s *spend.Sighting) {
		rows.Add(s)
		if mayBeShifted {
			_, offset := s.At.Time().In(cmp.Or(im.tables.Zone, time.UTC)).Zone()
			s.At = s.At.Add(time.Duration(offset) * time.Second)
			shifted.Add(s)
		}
	})
	succession := table.Compare(&rows, &r.outline, kin)
	if !succession.Related && mayBeShifted {
		succession = table.Compare(&shifted, &r.outline, kin)
	}
	return succession, err
}

// readExport records what another gasto wrote, and notes where it came from.
func (im *importer) readExport(ctx context.Context, t *table.Table, result *Table, skip func(int64, error)) error {
	provenance, err := teamsync.NewProvenance(ctx, im.meter.DB())
	if err == nil {
		err = readAhead(im.recorder(ctx), func(emit emitter) error { return t.Read(emit, skip) })
	}
	if err != nil || t.Export.Identity == "" {
		return err
	}
	result.OtherPrices = t.Export.Prices != im.meter.Book().Fingerprint()
	for runs := range slices.Chunk(t.Export.Runs, runsPerNote) {
		if err := provenance.Note(ctx, t.Export.Identity, runs); err != nil {
			return err
		}
	}
	return nil
}

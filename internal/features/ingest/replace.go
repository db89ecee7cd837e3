package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// maxComparedImports bounds the imports from other paths that a table is
	// compared with, because a folder may hold thousands of tables of one period.
	maxComparedImports = 16
	// maxZoneOffset is how far a time zone may be from UTC.
	maxZoneOffset = 14 * time.Hour
)

// withdrawEarlier takes out of the bill the rows that a table corrects or no
// longer has. It returns the imports that the table wholly replaces.
func (im *importer) withdrawEarlier(ctx context.Context, r *openedTable, result *Table) ([]meter.Import, error) {
	var replaced []meter.Import
	withdrawal := im.meter.NewWithdrawal(r.Workspace)
	candidates := im.possiblePredecessors(r)
	successions := make([]table.Replacement, len(candidates))
	for i, old := range candidates {
		var err error
		successions[i], err = im.compare(ctx, old, r)
		if err != nil {
			return nil, err
		}
		if successions[i].Whole {
			replaced = append(replaced, old)
		}
		result.Lookalike = result.Lookalike || successions[i].Lookalike && old.Command != r.Command
	}
	if replaced != nil {
		r.ID = replaced[0].ID // so that a server replaces the statement that was pushed before
	}
	hasSamePath := func(old meter.Import) bool { return old.PathHash == r.PathHash }
	result.Namesake = replaced == nil && r.Last != 0 && slices.ContainsFunc(im.earlier, hasSamePath)

	for i, old := range candidates {
		if !successions[i].ReplacesAny() {
			continue
		}
		if err := withdrawal.Replace(ctx, old, r.ID, successions[i].Replaces); err != nil {
			return nil, err
		}
	}
	result.Replaced = withdrawal.Rows
	overlapping := slices.DeleteFunc(slices.Clone(im.earlier), func(old meter.Import) bool {
		return !slices.ContainsFunc(candidates, func(candidate meter.Import) bool { return overlap(old, candidate) })
	})
	return replaced, withdrawal.Finish(ctx, overlapping)
}

func (im *importer) listEarlier(ctx context.Context) (err error) {
	if im.earlier == nil {
		im.earlier, err = im.meter.Imports(ctx, im.options.Workspace)
	}
	return err
}

// possiblePredecessors returns the imports of which a table may be a new version, the latest first.
func (im *importer) possiblePredecessors(r *openedTable) (candidates []meter.Import) {
	var fromOtherPaths, fromSamePath int
	for _, old := range slices.Backward(im.earlier) {
		switch {
		case old.PathHash == r.PathHash && old.Format == r.Import.Format:
			fromSamePath++
			if fromSamePath > 1 && old.Digest != r.Digest && !overlap(old, r.Import) {
				continue
			}
		case old.PathHash == 0: // gasto 0.1.0 stored no path, and may have read the times in another zone
			widened := meter.Import{First: old.First.Add(-maxZoneOffset), Last: old.Last.Add(maxZoneOffset)}
			if !overlap(widened, r.Import) {
				continue
			}
		case r.isStatement():
			continue // statements of one period are never added together, so they need no comparing
		case old.Format != r.Import.Format || !overlap(old, r.Import) || fromOtherPaths == maxComparedImports:
			continue
		default:
			fromOtherPaths++
		}
		candidates = append(candidates, old)
	}
	return candidates
}

func overlap(a, b meter.Import) bool {
	return a.First.Truncate(time.Minute) <= b.Last && b.First.Truncate(time.Minute) <= a.Last
}

func (im *importer) compare(ctx context.Context, old meter.Import, r *openedTable) (table.Replacement, error) {
	samePath := old.PathHash == r.PathHash
	facts := table.ImportPair{
		SamePath: samePath, SameContent: samePath && old.Digest == r.Digest,
		Legacy: old.PathHash == 0, Export: r.Table.Format != nil, Incomplete: r.incomplete,
	}
	// gasto 0.1.0 read an export's times in this machine's zone, where they name none.
	mayBeShifted := facts.Legacy && facts.Export
	var rows, shifted table.Fingerprint
	err := im.meter.EachImportedRow(ctx, old, func(s *spend.Sighting) {
		rows.Add(s)
		if mayBeShifted {
			_, offset := s.At.Time().In(cmp.Or(im.tables.Zone, time.UTC)).Zone()
			s.At = s.At.Add(time.Duration(offset) * time.Second)
			shifted.Add(s)
		}
	})
	succession := table.Compare(&rows, &r.outline, facts)
	if !succession.Related && mayBeShifted {
		succession = table.Compare(&shifted, &r.outline, facts)
	}
	return succession, err
}

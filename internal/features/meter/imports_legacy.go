package meter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// gasto 0.1.0 kept no list of imports, so the list is rebuilt from the rows. A row's
// revision is the nanosecond at which its file was opened plus its line number, so the
// rows of one file have nearby revisions.

const (
	// listedSetting, followed by a workspace's name, is set once its earlier imports are listed.
	listedSetting = "imports_adopted/"
	// revisionsBetweenFiles is less than the nanoseconds that one import takes.
	revisionsBetweenFiles = 100_000
)

// listEarlierImports lists the imports that gasto 0.1.0 made, once.
func (m *Meter) listEarlierImports(ctx context.Context, workspace string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		if done, err := tx.Settings().Get(listedSetting + workspace); err != nil || done != "" {
			return err
		}
		runs, err := tx.Rollups().RunsWithImports(workspace)
		if err != nil {
			return err
		}
		starts, err := earlierImportStarts(tx, runs)
		if err != nil {
			return err
		}
		imports := make([]Import, len(starts))
		for i, start := range starts {
			imports[i] = Import{ID: fmt.Sprint(workspace, "/", start), Workspace: workspace, Revision: start, Command: start}
		}

		for some := range slices.Chunk(runs, runsPerStep) {
			rows, readErr := earlierRows(tx, some)
			err = cmp.Or(err, readErr, saveEarlierRows(tx, imports, rows))
		}
		for _, im := range imports {
			err = cmp.Or(err, tx.Imports().Save(im))
		}
		return cmp.Or(err, tx.Settings().Set(listedSetting+workspace, "yes"))
	})
}

// earlierImportStarts returns the first revision of each import, in order.
func earlierImportStarts(tx *store.Tx, runs []int64) (starts []int64, err error) {
	var revisions []int64
	for some := range slices.Chunk(runs, runsPerStep) {
		rows, err := earlierRows(tx, some)
		if err != nil {
			return nil, err
		}
		for _, s := range rows {
			revisions = append(revisions, s.Revision)
		}
	}
	slices.Sort(revisions)
	for i, revision := range revisions {
		if i == 0 || revision-revisions[i-1] > revisionsBetweenFiles {
			starts = append(starts, revision)
		}
	}
	return starts, nil
}

// earlierRows returns the rows in some runs that no import has listed, and no key has pushed.
func earlierRows(tx *store.Tx, runs []int64) (rows []*spend.Sighting, err error) {
	blocks, err := tx.Calls().BlocksOfRuns(runs)
	for _, block := range blocks {
		for _, call := range block.Calls {
			for s := range call.Sightings {
				isRow := s.Source == spend.Import && s.Kind != spend.Statement
				if isRow && s.ImportID == "" && s.Labels.Get(access.KeyAttribute) == "" {
					rows = append(rows, s)
				}
			}
		}
	}
	return rows, err
}

func saveEarlierRows(tx *store.Tx, imports []Import, rows []*spend.Sighting) (err error) {
	byImport := map[*Import][]*spend.Sighting{}
	byRevision := func(im Import, revision int64) int { return cmp.Compare(im.Revision, revision) }
	for _, s := range rows {
		next, _ := slices.BinarySearchFunc(imports, s.Revision+1, byRevision)
		im := &imports[next-1]
		im.First = spend.Earliest(im.First, s.At)
		im.Last = max(im.Last, s.At)
		byImport[im] = append(byImport[im], s)
	}
	for im, rows := range byImport {
		for some := range slices.Chunk(rows, runsPerStep) {
			err = cmp.Or(err, tx.ImportParts().Save(store.ImportPart{ImportID: im.ID, Revision: im.Revision, Rows: some}))
		}
	}
	return err
}

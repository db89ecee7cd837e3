package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Import is a table that was imported.
type Import struct {
	ID, Workspace string
	// PathHash and Digest stand for the file's path and content. Both are zero
	// for an import by gasto 0.1.0.
	PathHash, Digest int64
	Format           string
	// First and Last are the times of its earliest and latest rows.
	First, Last spend.Instant
	// Revision is when it was read, and Command when the command began, in nanoseconds.
	Revision, Command int64
}

// Imports returns a workspace's imports, the oldest first.
func (tx *Tx) Imports(workspace string) (all []Import, err error) {
	im := Import{Workspace: workspace}
	fields := []any{&im.ID, &im.PathHash, &im.Digest, &im.Format, &im.First, &im.Last, &im.Revision, &im.Command}
	const query = "SELECT id, path_hash, digest, format, first_at, last_at, revision, command FROM imports WHERE workspace = ? ORDER BY revision"
	err = tx.each(query, []any{workspace}, fields, func() error {
		all = append(all, im)
		return nil
	})
	return all, err
}

// SaveImport stores an import in place of any with its id.
func (tx *Tx) SaveImport(im Import) error {
	return cmp.Or(
		tx.exec("DELETE FROM imports WHERE id = ?", im.ID),
		tx.exec("INSERT INTO imports VALUES ("+marks(9)+")",
			im.ID, im.Workspace, im.PathHash, im.Digest, im.Format, int64(im.First), int64(im.Last), im.Revision, im.Command))
}

// DropImport forgets an import and its rows. The rows that it had replaced are
// then replaced by heir, or by nothing if that is "".
func (tx *Tx) DropImport(id, heir string) error {
	return cmp.Or(
		tx.exec("DELETE FROM imports WHERE id = ?", id),
		tx.exec("DELETE FROM import_rows WHERE import_id = ?", id),
		tx.exec("UPDATE import_rows SET replaced_by = ? WHERE replaced_by = ?", heir, id))
}

// ImportPart is some of an import's rows.
type ImportPart struct {
	ID         int64 // zero until it is saved
	ImportID   string
	Revision   int64
	ReplacedBy string
	Rows       []*spend.Sighting
}

// ImportPartIDs returns the parts of an import that no other has replaced, in order.
func (tx *Tx) ImportPartIDs(importID string) ([]int64, error) {
	ids, err := column[int64](tx, "SELECT id FROM import_rows WHERE replaced_by = '' AND import_id IN", []string{importID})
	return distinct(ids), err
}

// PartIDsReplacedBy returns the parts that some imports keep out of the bill.
func (tx *Tx) PartIDsReplacedBy(importIDs []string) ([]int64, error) {
	return column[int64](tx, "SELECT id FROM import_rows WHERE replaced_by IN", importIDs)
}

// ImportPart returns a part, which has no rows if it is gone.
func (tx *Tx) ImportPart(id int64) (ImportPart, error) {
	part := ImportPart{ID: id}
	var packed string
	err := tx.get("SELECT import_id, revision, replaced_by, calls FROM import_rows WHERE id = ?", []any{id},
		&part.ImportID, &part.Revision, &part.ReplacedBy, &packed)
	if err != nil || packed == "" {
		return part, err
	}
	calls, err := unpackCalls(packed)
	if err != nil {
		return part, fmt.Errorf("part %d of an import: %w", id, err)
	}
	for _, call := range calls {
		part.Rows = append(part.Rows, &call.Sighting)
	}
	return part, nil
}

// SaveImportPart writes a part, or removes it if it is empty.
func (tx *Tx) SaveImportPart(part ImportPart) (err error) {
	if part.ID == 0 {
		part.ID, err = tx.nextID("import_rows")
	} else {
		err = tx.exec("DELETE FROM import_rows WHERE id = ?", part.ID)
	}
	if err != nil || len(part.Rows) == 0 {
		return err
	}
	calls := make([]*spend.Call, len(part.Rows))
	for i, s := range part.Rows {
		calls[i] = &spend.Call{Sighting: *s}
	}
	return tx.exec("INSERT INTO import_rows VALUES (?, ?, ?, ?, ?)", part.ID, part.ImportID, part.Revision, part.ReplacedBy, packCalls(nil, calls))
}

// DropEarlierParts forgets the rows that an import gave before its present revision.
func (tx *Tx) DropEarlierParts(im Import) error {
	return tx.exec("DELETE FROM import_rows WHERE import_id = ? AND revision < ?", im.ID, im.Revision)
}

// RunsWithImports returns the runs that have a call from a table.
func (tx *Tx) RunsWithImports(workspace string) ([]int64, error) {
	ids, err := column[int64](tx, "SELECT run_id FROM rollups WHERE sources >= ? AND workspace IN", []string{workspace}, int64(spend.Import))
	return distinct(ids), err
}

// DropEmptyRuns removes those of some runs that have no calls and no children,
// and that no client or caller declared. It returns the parents of those removed.
func (tx *Tx) DropEmptyRuns(workspace string, rowIDs []int64) (parents []int64, err error) {
	var id, parent int64
	var empty []int64
	const query = "SELECT r.id, r.parent_id FROM runs r WHERE r.managed = 0 AND r.client = ''" +
		" AND NOT EXISTS (SELECT 1 FROM pages p WHERE p.run_id = r.id)" +
		" AND NOT EXISTS (SELECT 1 FROM runs c WHERE c.parent_id > 0 AND c.parent_id = r.id)" +
		" AND NOT EXISTS (SELECT 1 FROM controls c WHERE c.run_id = r.id) AND r.id IN"
	err = eachIn(tx, query, distinct(rowIDs), []any{&id, &parent}, func() error {
		empty = append(empty, id)
		parents = append(parents, parent)
		return nil
	})
	if err != nil || empty == nil {
		return nil, err
	}

	// The ids may be given out again, so nothing may be left under them.
	for _, id := range empty {
		err = cmp.Or(err, tx.exec("DELETE FROM runs WHERE id = ?", id), tx.exec("DELETE FROM below WHERE run_id = ?", id))
	}
	next, nextErr := tx.nextID("runs")
	err = cmp.Or(err, nextErr,
		tx.exec("DELETE FROM pushes WHERE run_id >= ?", next),
		tx.exec("DELETE FROM packs WHERE series = ? AND until_at > ?", runsSeries, slices.Min(append(empty, next))),
		tx.exec("DELETE FROM memos WHERE workspace = ?", workspace))
	return slices.DeleteFunc(parents, func(id int64) bool { return id == 0 }), err
}

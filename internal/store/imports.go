package store

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Import is a file of rows, such as a CSV file, that was imported.
type Import struct {
	ID, Workspace string
	// PathHash and Digest are hashes of the file's path and content. Both are zero
	// for an import by gasto 0.1.0.
	PathHash, Digest int64
	Format           string
	// First and Last are the times of its earliest and latest rows.
	First, Last spend.Instant
	// Revision is when the file was read, and Command when the command began, in nanoseconds.
	Revision, Command int64
}

// List returns a workspace's imports, the oldest first.
func (tx ImportTable) List(workspace string) ([]Import, error) {
	const query = `SELECT id, path_hash, digest, format, first_at, last_at, revision, command
		FROM imports WHERE workspace = ? ORDER BY revision`
	im := Import{Workspace: workspace}
	return selectRows(tx.Tx, &im, query, []any{workspace},
		&im.ID, &im.PathHash, &im.Digest, &im.Format, &im.First, &im.Last, &im.Revision, &im.Command)
}

// Save stores an import, and replaces any with the same id.
func (tx ImportTable) Save(im Import) error {
	return cmp.Or(
		tx.exec("DELETE FROM imports WHERE id = ?", im.ID),
		tx.exec("INSERT INTO imports VALUES ("+placeholders(9)+")",
			im.ID, im.Workspace, im.PathHash, im.Digest, im.Format, int64(im.First), int64(im.Last), im.Revision, im.Command))
}

// Delete deletes an import and its rows. The rows that it had replaced are then
// marked as replaced by successor. If successor is "", they count again.
func (tx ImportTable) Delete(id, successor string) error {
	return cmp.Or(
		tx.exec("DELETE FROM imports WHERE id = ?", id),
		tx.exec("DELETE FROM import_rows WHERE import_id = ?", id),
		tx.exec("UPDATE import_rows SET replaced_by = ? WHERE replaced_by = ?", successor, id))
}

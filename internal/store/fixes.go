package store

import "github.com/gasto-dev/gasto/internal/spend"

// List returns when each of a workspace's fixes was applied, by kind.
func (tx FixTable) List(workspace string) (map[string]spend.Instant, error) {
	const query = "SELECT kind, applied_at FROM fixes WHERE workspace = ?"
	return selectMap[string, spend.Instant](tx.Tx, query, workspace)
}

// Save stores when a fix was applied.
func (tx FixTable) Save(workspace, kind string, at spend.Instant) error {
	return tx.exec(`INSERT INTO fixes VALUES (?, ?, ?) ON CONFLICT (workspace, kind) DO UPDATE
		SET applied_at = excluded.applied_at`, workspace, kind, int64(at))
}

// Delete deletes the record of a fix.
func (tx FixTable) Delete(workspace, kind string) error {
	return tx.exec("DELETE FROM fixes WHERE workspace = ? AND kind = ?", workspace, kind)
}

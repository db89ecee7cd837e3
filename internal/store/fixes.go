package store

import "github.com/gasto-dev/gasto/internal/spend"

// Fixes returns when each of a workspace's fixes was applied, by kind.
func (tx *Tx) Fixes(workspace string) (map[string]spend.Instant, error) {
	const query = "SELECT kind, applied_at FROM fixes WHERE workspace = ?"
	return selectMap[string, spend.Instant](tx, query, workspace)
}

// SaveFix stores when a fix was applied.
func (tx *Tx) SaveFix(workspace, kind string, at spend.Instant) error {
	return tx.exec(`INSERT INTO fixes VALUES (?, ?, ?) ON CONFLICT (workspace, kind) DO UPDATE
		SET applied_at = excluded.applied_at`, workspace, kind, int64(at))
}

// DeleteFix deletes the record of a fix.
func (tx *Tx) DeleteFix(workspace, kind string) error {
	return tx.exec("DELETE FROM fixes WHERE workspace = ? AND kind = ?", workspace, kind)
}

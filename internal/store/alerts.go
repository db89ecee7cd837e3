package store

import (
	"cmp"
	"errors"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Alert is an alert that has fired.
type Alert struct {
	spend.Alert
	// Dismissed is zero while the alert is open.
	Raised, Dismissed spend.Instant
}

// Raise stores an alert, unless one with its key was ever raised in the workspace,
// and reports whether it is new. An alert without a time gets the current time.
func (tx AlertTable) Raise(workspace string, a spend.Alert) (fresh bool, err error) {
	if a.Key == "" || a.Kind == "" || a.Summary == "" {
		return false, errors.New("an alert lacks its key, its kind or its summary")
	}
	now := spend.InstantOf(time.Now())
	const insert = "INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING RETURNING 1"
	args := []any{workspace, a.Key, a.Kind, int64(cmp.Or(a.At, now)), int64(now), a.Summary, a.Cure, int64(a.Cost)}
	var inserted int64
	err = tx.get(insert, args, &inserted)
	return inserted == 1, err
}

// List returns a workspace's alerts, the newest first.
func (tx AlertTable) List(workspace string, dismissedToo bool) ([]Alert, error) {
	query := "SELECT name, kind, happened_at, raised_at, summary, cure, cost, dismissed_at FROM alerts WHERE workspace = ?"
	if !dismissedToo {
		query += " AND dismissed_at = 0"
	}
	var a Alert
	return selectRows(tx.Tx, &a, query+" ORDER BY raised_at DESC, cost DESC, name", []any{workspace},
		&a.Key, &a.Kind, &a.At, &a.Raised, &a.Summary, &a.Cure, &a.Cost, &a.Dismissed)
}

// Dismiss closes an alert that is open.
func (tx AlertTable) Dismiss(workspace, key string, at spend.Instant) error {
	const update = "UPDATE alerts SET dismissed_at = ? WHERE workspace = ? AND name = ? AND dismissed_at = 0"
	return tx.exec(update, int64(at), workspace, key)
}

package store

import "github.com/gasto-dev/gasto/internal/spend"

// Watch records how far a workspace's spend has been checked for alerts.
type Watch struct {
	// Baseline is JSON that describes the last day of the first import. It is empty until there is spend.
	Baseline string
	// Checked is the start of the last day that was checked.
	Checked spend.Instant
}

// Get returns how far a workspace's spend has been checked.
func (tx WatchTable) Get(workspace string) (w Watch, err error) {
	const query = "SELECT baseline, judged_at FROM watches WHERE workspace = ?"
	err = tx.get(query, []any{workspace}, &w.Baseline, (*int64)(&w.Checked))
	return w, err
}

// Start stores a workspace's baseline, unless it has one.
func (tx WatchTable) Start(workspace string, w Watch) error {
	const insert = "INSERT INTO watches VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
	return tx.exec(insert, workspace, w.Baseline, int64(w.Checked))
}

// Advance records that the days up to and including day have been checked.
func (tx WatchTable) Advance(workspace string, day spend.Instant) error {
	const update = "UPDATE watches SET judged_at = ? WHERE workspace = ? AND judged_at < ?"
	return tx.exec(update, int64(day), workspace, int64(day))
}

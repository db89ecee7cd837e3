package store

import "github.com/gasto-dev/gasto/internal/spend"

// RunEvent is one entry in a run's history.
type RunEvent struct {
	Kind string
	// Name is unique among the run's events of the kind.
	Name    string
	Number  int64
	At      spend.Instant
	Content string // JSON
}

// Add appends to a run's history.
func (tx EventTable) Add(runRowID int64, e RunEvent) error {
	const insert = "INSERT INTO run_events VALUES (?, ?, ?, ?, ?, ?)"
	return tx.exec(insert, runRowID, e.Kind, e.Name, e.Number, int64(e.At), e.Content)
}

// Content returns the content of an event, or "" if there is none.
func (tx EventTable) Content(runRowID int64, kind, name string) (content string, err error) {
	const query = "SELECT content FROM run_events WHERE run_id = ? AND kind = ? AND name = ?"
	err = tx.get(query, []any{runRowID, kind, name}, &content)
	return content, err
}

// List returns a run's events of a kind, in order.
func (tx EventTable) List(runRowID int64, kind string) ([]RunEvent, error) {
	const query = "SELECT name, number, made_at, content FROM run_events WHERE run_id = ? AND kind = ? ORDER BY number"
	e := RunEvent{Kind: kind}
	return selectRows(tx.Tx, &e, query, []any{runRowID, kind}, &e.Name, &e.Number, &e.At, &e.Content)
}

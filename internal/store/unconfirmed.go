package store

import (
	"encoding/json"
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Unconfirmed is a booked call that may have been billed more than its estimate.
// It is stored as JSON, under its fields' names.
type Unconfirmed struct {
	Workspace string
	// Key is the gateway's key for the call.
	Key      string
	RunRowID int64
	At       spend.Instant
	// Due is when the caps stop counting more than the estimate.
	Due    spend.Instant
	Labels spend.Labels
	// Booked is the call's estimated cost. Strict budgets count Worst in its
	// place, and all other caps count Possible.
	Booked, Possible, Worst spend.Money
	// Counted has what the call adds to each account.
	Counted map[Account]spend.Money
}

// Save stores a call, which must not be stored already.
func (tx UnconfirmedTable) Save(u *Unconfirmed) error {
	content, err := json.Marshal(u)
	if err != nil {
		return err
	}
	const insert = "INSERT INTO unconfirmed VALUES (?, ?, ?, ?, ?)"
	return tx.exec(insert, u.Workspace, u.Key, u.RunRowID, int64(u.Due), string(content))
}

// List returns a workspace's unconfirmed calls.
func (tx UnconfirmedTable) List(workspace string) ([]*Unconfirmed, error) {
	return tx.unconfirmed("SELECT content FROM unconfirmed WHERE workspace = ?", workspace)
}

// Take deletes and returns a workspace's unconfirmed calls.
func (tx UnconfirmedTable) Take(workspace string) ([]*Unconfirmed, error) {
	return tx.takeUnconfirmed("workspace = ?", workspace)
}

// TakeCall deletes and returns the unconfirmed call that has a key, if there is one.
func (tx UnconfirmedTable) TakeCall(workspace, key string) ([]*Unconfirmed, error) {
	return tx.takeUnconfirmed("workspace = ? AND call_key = ?", workspace, key)
}

// TakeOfRun deletes and returns one run's unconfirmed calls.
func (tx UnconfirmedTable) TakeOfRun(runRowID int64) ([]*Unconfirmed, error) {
	return tx.takeUnconfirmed("run_id = ?", runRowID)
}

// TakeDue deletes and returns the unconfirmed calls of any workspace that are due by now.
func (tx UnconfirmedTable) TakeDue(now spend.Instant) ([]*Unconfirmed, error) {
	return tx.takeUnconfirmed("due_at <= ?", int64(now))
}

func (tx *Tx) takeUnconfirmed(condition string, args ...any) ([]*Unconfirmed, error) {
	return tx.unconfirmed("DELETE FROM unconfirmed WHERE "+condition+" RETURNING content", args...)
}

func (tx *Tx) unconfirmed(query string, args ...any) (all []*Unconfirmed, err error) {
	var content []byte
	err = tx.each(query, args, []any{&content}, func() error {
		u := &Unconfirmed{}
		if err := json.Unmarshal(content, u); err != nil {
			return fmt.Errorf("an unconfirmed call cannot be read: %w", err)
		}
		all = append(all, u)
		return nil
	})
	return all, err
}

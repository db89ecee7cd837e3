package store

import "github.com/gasto-dev/gasto/internal/rules/credit"

// Each visits a workspace's credit entries in order.
func (tx CreditEntryTable) Each(workspace string, visit func(credit.Entry) error) error {
	return tx.eachEntry("workspace = ? ORDER BY number", []any{workspace}, visit)
}

// Before returns at most limit entries before a number, the latest first.
func (tx CreditEntryTable) Before(workspace string, number int64, limit int) (entries []credit.Entry, err error) {
	const condition = "workspace = ? AND number < ? ORDER BY number DESC LIMIT ?"
	err = tx.eachEntry(condition, []any{workspace, number, limit}, func(e credit.Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// TopUp returns the entry of the top-up that has an id, or a zero one.
func (tx CreditEntryTable) TopUp(workspace, id string) (entry credit.Entry, err error) {
	const condition = "workspace = ? AND reference = ? AND kind = 'grant' AND reference <> ''"
	err = tx.eachEntry(condition, []any{workspace, id}, func(e credit.Entry) error {
		entry = e
		return nil
	})
	return entry, err
}

func (tx *Tx) eachEntry(condition string, args []any, visit func(credit.Entry) error) error {
	const query = "SELECT number, made_at, kind, amount, grant_id, origin, expires_at, reference FROM credit_entries"
	var e credit.Entry
	fields := []any{&e.Number, &e.At, &e.Kind, (*int64)(&e.Amount), &e.Grant, &e.Origin, &e.Expires, &e.Reference}
	return tx.each(query+" WHERE "+condition, args, fields, func() error { return visit(e) })
}

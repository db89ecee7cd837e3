package store

import "github.com/gasto-dev/gasto/internal/spend"

// Outlay is the part of some totals that a run's limits read.
type Outlay struct {
	Cost  spend.Money
	Calls int64
}

// Plus returns the sum.
func (o Outlay) Plus(p Outlay) Outlay { return Outlay{o.Cost + p.Cost, o.Calls + p.Calls} }

// Minus returns the difference.
func (o Outlay) Minus(p Outlay) Outlay { return Outlay{o.Cost - p.Cost, o.Calls - p.Calls} }

// Outlay returns that of the run's own calls.
func (r *Run) Outlay() Outlay { return Outlay{r.Totals.Cost, r.Totals.Calls} }

// TreeOutlay returns that of a run and all below it.
func (tx *Tx) TreeOutlay(rowID int64) (o Outlay, err error) {
	err = tx.get("SELECT r.cost + COALESCE(b.cost, 0), r.calls + COALESCE(b.calls, 0) FROM runs r LEFT JOIN below b ON b.run_id = r.id WHERE r.id = ?",
		[]any{rowID}, (*int64)(&o.Cost), &o.Calls)
	return o, err
}

// Below returns, for each of some runs, the outlay of all the runs below it.
func (tx *Tx) Below(rowIDs []int64) (map[int64]Outlay, error) {
	var rowID int64
	var o Outlay
	below := map[int64]Outlay{}
	return below, eachIn(tx, "SELECT run_id, cost, calls FROM below WHERE run_id IN", rowIDs, []any{&rowID, (*int64)(&o.Cost), &o.Calls}, func() error {
		below[rowID] = o
		return nil
	})
}

// AddBelow adds to the outlays below runs, or takes from them.
func (tx *Tx) AddBelow(changes map[int64]Outlay) (err error) {
	for rowID, change := range changes {
		if err == nil && change != (Outlay{}) {
			err = tx.exec("INSERT INTO below VALUES (?, ?, ?) ON CONFLICT (run_id) DO UPDATE SET cost = below.cost + excluded.cost, calls = below.calls + excluded.calls",
				rowID, int64(change.Cost), change.Calls)
		}
	}
	return err
}

// DropBelow forgets what is below every run.
func (tx *Tx) DropBelow() error { return tx.exec("DELETE FROM below") }

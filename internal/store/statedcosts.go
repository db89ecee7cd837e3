package store

import "github.com/gasto-dev/gasto/internal/spend"

// Save stores a sighting that states what a part of a session cost, as a metric or
// an agent's span does. Among sightings with one key, the first with the highest cost is kept.
func (tx StatedCostTable) Save(runRowID int64, s *spend.Sighting) error {
	return tx.exec(`INSERT INTO stated_costs VALUES (?, ?, ?, ?) ON CONFLICT (run_id, name) DO UPDATE
		SET cost = excluded.cost, body = excluded.body WHERE excluded.cost > stated_costs.cost`,
		runRowID, s.Key, int64(*s.ClientEstimate), packSightings([]*spend.Sighting{s}))
}

// OfRuns returns the stated costs of some runs, by row id.
func (tx StatedCostTable) OfRuns(runRowIDs []int64) (map[int64][]*spend.Sighting, error) {
	stated := map[int64][]*spend.Sighting{}
	var runRowID int64
	var body string
	const query = "SELECT run_id, body FROM stated_costs WHERE run_id IN"
	err := eachIn(tx.Tx, query, runRowIDs, []any{&runRowID, &body}, func() (err error) {
		stated[runRowID], err = appendSightings(stated[runRowID], body)
		return err
	})
	return stated, err
}

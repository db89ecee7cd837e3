package store

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// PackBatch packs a batch's sightings and runs for the backlog.
func PackBatch(batch spend.Batch) []byte {
	c := newEncoder(make([]byte, 0, 256*len(batch.Sightings)))
	c.batch(&batch)
	return c.out
}

func (c *codec) batch(batch *spend.Batch) {
	list(&c.packer, &batch.Sightings, func(s **spend.Sighting) {
		if c.reading {
			*s = new(spend.Sighting)
		}
		c.sighting(*s)
	})
	before := &spend.Run{}
	list(&c.packer, &batch.Runs, func(run *spend.Run) {
		c.run(run, before)
		before = run
	})
}

func (c *codec) run(run, before *spend.Run) {
	p := &c.packer
	for _, key := range [...]*spend.RunKey{&run.RunKey, &run.Parent, &run.Origin} {
		p.text(&key.Client)
		p.text(&key.Scope)
		p.text(&key.ID)
	}
	p.text((*string)(&run.Trigger))
	p.text((*string)(&run.State))
	p.text(&run.ErrorCode)
	p.changedTexts(run.Labels[:], before.Labels[:])
	relative(p, &run.Born, before.Born)
	relative(p, &run.Started, before.Started)
	relative(p, &run.Ended, before.Ended)
	p.flags(&run.HiddenKnown, &run.Declared)
}

// Add stores a batch from PackBatch, which has at least one call, to be merged
// later. It returns how many calls the backlog then has.
func (tx BacklogTable) Add(workspace string, packed []byte, calls int) (total int64, err error) {
	if err := tx.get("SELECT COALESCE(MAX(id), 0) FROM backlog", nil, &total); err != nil {
		return 0, err
	}
	total += int64(calls)
	return total, tx.exec("INSERT INTO backlog VALUES (?, ?, ?)", total, workspace, packed)
}

// Take removes the backlog, and returns it as one batch for each workspace.
func (tx BacklogTable) Take() (map[string]spend.Batch, error) {
	type row struct {
		id                int64
		workspace, packed string
	}
	const query = "SELECT id, workspace, batch FROM backlog ORDER BY id"
	var r row
	rows, err := selectRows(tx.Tx, &r, query, nil, &r.id, &r.workspace, &r.packed)
	if err != nil || rows == nil {
		return nil, err
	}
	batches := map[string]spend.Batch{}
	latest := map[string]map[spend.RunKey]int{}
	for _, r := range rows {
		var part spend.Batch
		c := newDecoder(r.packed)
		c.batch(&part)
		if c.damaged {
			return nil, fmt.Errorf("backlog %d: %w", r.id, c.failure())
		}
		batch := batches[r.workspace]
		batch.Sightings = append(batch.Sightings, part.Sightings...)
		if latest[r.workspace] == nil {
			latest[r.workspace] = map[spend.RunKey]int{}
		}
		batch.Runs = appendNewReports(batch.Runs, part.Runs, latest[r.workspace])
		batches[r.workspace] = batch
	}
	return batches, tx.exec("DELETE FROM backlog")
}

// appendNewReports appends reports of runs to all, except those that equal the previous
// report of the same run. latest has the index in all of each run's previous report.
func appendNewReports(all, reports []spend.Run, latest map[spend.RunKey]int) []spend.Run {
	for i := range reports {
		report := &reports[i]
		if at, known := latest[report.RunKey]; !known || all[at] != *report {
			latest[report.RunKey] = len(all)
			all = append(all, *report)
		}
	}
	return all
}

package meter

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// runsPerStep keeps each write that removes runs short.
const runsPerStep = 4096

// Withdrawal takes imported rows out of the bill, in short steps. One that is
// interrupted can be made again.
type Withdrawal struct {
	// Rows counts those that were chosen.
	Rows int64

	meter     *Meter
	workspace string
	// keys has the rows that another import may give too, and runs those that may be left empty.
	keys map[string]bool
	runs map[int64]bool
}

// NewWithdrawal begins one. It must be finished.
func (m *Meter) NewWithdrawal(workspace string) *Withdrawal {
	return &Withdrawal{meter: m, workspace: workspace, keys: map[string]bool{}, runs: map[int64]bool{}}
}

// Replace withdraws the chosen rows of an import, until the import named by is undone.
func (w *Withdrawal) Replace(ctx context.Context, im Import, by string, chosen func(*spend.Sighting) bool) error {
	return w.eachPart(ctx, im, func(p *Posting, part store.ImportPart) error {
		gone := store.ImportPart{ImportID: im.ID, Revision: part.Revision, ReplacedBy: by}
		part.Rows = slices.DeleteFunc(part.Rows, func(s *spend.Sighting) bool {
			goes := chosen(s)
			if goes {
				gone.Rows = append(gone.Rows, s)
			}
			return goes
		})
		if gone.Rows == nil {
			return nil
		}
		return cmp.Or(p.Tx.SaveImportPart(part), p.Tx.SaveImportPart(gone), w.withdraw(p, gone.Rows))
	})
}

// Undo withdraws all the rows of some imports, and forgets those.
func (w *Withdrawal) Undo(ctx context.Context, imports []Import) error {
	var ids []string
	for _, im := range imports {
		ids = append(ids, im.ID)
		if err := w.eachPart(ctx, im, func(p *Posting, part store.ImportPart) error { return w.withdraw(p, part.Rows) }); err != nil {
			return err
		}
	}
	return w.meter.db.Write(ctx, func(tx *store.Tx) error {
		replaced, err := tx.PartIDsReplacedBy(ids)
		err = cmp.Or(err, eachImportedRow(tx, replaced, func(s *spend.Sighting) { w.keys[s.Key] = true }))
		for _, id := range ids {
			err = cmp.Or(err, tx.DropImport(id, ""))
		}
		return err
	})
}

// Finish records the withdrawn rows that some other imports give too, and
// removes the runs that are left empty.
func (w *Withdrawal) Finish(ctx context.Context, others []Import) error {
	for i := 0; i < len(others) && len(w.keys) > 0; i++ {
		err := w.eachPart(ctx, others[i], func(p *Posting, part store.ImportPart) error {
			rows := slices.DeleteFunc(part.Rows, func(s *spend.Sighting) bool { return s.Key == "" || !w.keys[s.Key] })
			_, err := p.Record(spend.Batch{Sightings: rows, Runs: runsOf(rows)})
			return err
		})
		if err != nil {
			return err
		}
	}

	// Children have the later ids, mostly, and a parent is looked at again after them.
	due := slices.Sorted(maps.Keys(w.runs))
	for len(due) > 0 {
		rest := max(len(due)-runsPerStep, 0)
		err := w.meter.db.Write(ctx, func(tx *store.Tx) error {
			parents, err := tx.DropEmptyRuns(w.workspace, due[rest:])
			due = append(due[:rest], parents...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// runsOf returns what rows say of their runs, which may have been removed.
func runsOf(rows []*spend.Sighting) (runs []spend.Run) {
	for _, s := range rows {
		if s.Kind != spend.Statement {
			labels := s.Labels
			labels[spend.Model], labels[spend.Provider], labels[spend.Purpose] = "", "", ""
			runs = append(runs, spend.Run{RunKey: s.Run, Labels: labels})
		}
	}
	return runs
}

// eachPart changes the bill for each part of an import, in a transaction of its own.
func (w *Withdrawal) eachPart(ctx context.Context, im Import, change func(*Posting, store.ImportPart) error) error {
	var ids []int64
	err := w.meter.db.Read(ctx, func(tx *store.Tx) (err error) {
		ids, err = tx.ImportPartIDs(im.ID)
		return err
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		err = w.meter.Post(ctx, w.workspace, func(p *Posting) error {
			part, err := p.Tx.ImportPart(ids[i])
			if err != nil {
				return err
			}
			return change(p, part)
		})
	}
	return err
}

// withdraw takes rows out of their calls, but for those that a later import has overwritten.
func (w *Withdrawal) withdraw(p *Posting, rows []*spend.Sighting) error {
	type rowID struct {
		key      string
		revision int64
	}
	chosen := map[rowID]bool{}
	for _, s := range rows {
		if s.Key != "" {
			chosen[rowID{s.Key, s.Revision}] = true
			w.keys[s.Key] = true
			w.Rows++
		}
	}
	removed, runs, err := p.removeRows(rows, func(s *spend.Sighting) bool { return chosen[rowID{s.Key, s.Revision}] })
	if err != nil {
		return err
	}
	for _, rowID := range runs {
		w.runs[rowID] = true
	}
	return noteRetractions(p.Tx, removed, runs)
}

// removeRows looks where some rows would be, and takes the chosen sightings of
// imports out of the bill. It returns those, and the runs that held them or that the rows name.
func (p *Posting) removeRows(rows []*spend.Sighting, chosen func(*spend.Sighting) bool) (removed []spend.Sighting, runs []int64, err error) {
	removes := func(s *spend.Sighting) bool {
		goes := s.Source == spend.Import && chosen(s)
		if goes {
			removed = append(removed, *s)
		}
		return goes
	}
	var hints []merge.Hint
	var keys []spend.RunKey
	for _, s := range rows {
		hints = merge.Hints(hints, &spend.Sighting{Source: spend.Import, Kind: spend.Summed, Key: s.Key})
		keys = append(keys, s.Run)
	}
	pages, err := p.Tx.PagesHinted(hints)
	if err != nil {
		return nil, nil, err
	}

	var others spend.Batch
	for _, call := range p.open(pages) {
		isChosen := func(s *spend.Sighting) bool { return s.Source == spend.Import && chosen(s) }
		if call.Kind == spend.Statement || !slices.ContainsFunc(slices.Collect(call.Sightings), isChosen) {
			continue
		}
		runs = append(runs, p.homes[call].RunID)
		p.take(call)
		others.Sightings = append(others.Sightings, slices.DeleteFunc(takeImported(call), removes)...)
	}
	err = p.restate(rows, func(stated []spend.Sighting, _ []*spend.Sighting) []spend.Sighting {
		return slices.DeleteFunc(stated, func(s spend.Sighting) bool { return removes(&s) })
	})
	if err == nil && others.Sightings != nil {
		_, err = p.Record(others)
	}

	err = cmp.Or(err, p.Runs.seek(keys...))
	for _, key := range keys {
		if run := p.FindRun(key); run != nil {
			runs = append(runs, run.RowID)
		}
	}
	return removed, runs, err
}

// takeImported leaves a call as its other sources have it, and returns the rest of its sightings.
func takeImported(call *spend.Call) []*spend.Sighting {
	if call.Sources() != spend.Import {
		return merge.Displace(call, spend.Import)
	}
	all := slices.Collect(new(*call).Sightings)
	*call = spend.Call{}
	return all
}

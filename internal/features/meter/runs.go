package meter

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// RunSet holds the runs that a transaction works on, so that each is read and
// written once.
type RunSet struct {
	tx        *store.Tx
	workspace string
	rows      []*runRow
	byKey     map[spend.RunKey]*runRow
	byRowID   map[int64]*runRow
	sought    map[string]bool
	latest    *store.Run // calls in a row mostly have the same run
}

type runRow struct {
	*store.Run
	saved store.Run // zero for a new run
}

func newRunSet(tx *store.Tx, workspace string) *RunSet {
	return &RunSet{
		tx: tx, workspace: workspace,
		byKey: map[spend.RunKey]*runRow{}, byRowID: map[int64]*runRow{}, sought: map[string]bool{},
	}
}

// record merges what a batch says of runs into what is known. It tells relabel
// of each run's labels before it sets them.
func (set *RunSet) record(batch spend.Batch, relabel func(*store.Run, *spend.Labels)) error {
	reports := slices.Clip(batch.Runs)
	if len(batch.Sightings) > 0 && batch.Sightings[0].Source != spend.Logs {
		reports = slices.Grow(reports, len(batch.Sightings))
	}
	for _, s := range batch.Sightings {
		// A log dates its run itself, and its calls may be copies of older ones.
		if s.Source != spend.Logs {
			reports = append(reports, spend.Run{RunKey: s.Run, Started: s.At, Ended: s.At})
		}
	}
	keys := make([]spend.RunKey, 0, 2*len(reports))
	for i := range reports {
		keys = append(keys, reports[i].RunKey, reports[i].Parent)
	}
	if err := set.load(keys...); err != nil {
		return err
	}
	var renamed []*store.Run
	for i := range reports {
		run := set.byKey[reports[i].RunKey]
		merged := merge.Run(run.Run.Run, reports[i])
		if parent := set.byKey[merged.Parent]; parent != nil {
			run.ParentRowID = parent.RowID
			merged.Labels = merge.Inherit(&merged, &parent.Run.Run)
		}
		if hasNewPayer(run, &merged.Labels) {
			renamed = append(renamed, run.Run)
		}
		relabel(run.Run, &merged.Labels)
		run.Run.Run = merged
	}
	return set.passPayersDown(renamed, relabel)
}

// hasNewPayer reports whether a client's run is about to get labels that its subagents may lack.
func hasNewPayer(run *runRow, labels *spend.Labels) bool {
	if !spend.IsCodingClient(run.Client) || run.saved.RowID == 0 && labels[spend.Attributes] == "" {
		return false // a log that is read for the first time tells its subagents nothing
	}
	return run.Labels[spend.User] != labels[spend.User] || run.Labels[spend.Attributes] != labels[spend.Attributes]
}

// passPayersDown gives the runs below some their payers, so that a session has one.
func (set *RunSet) passPayersDown(renamed []*store.Run, relabel func(*store.Run, *spend.Labels)) error {
	if renamed == nil {
		return nil
	}
	below, err := set.tx.Descendants(store.RowIDs(renamed))
	if err != nil {
		return err
	}
	set.Keep(below)
	children := map[int64][]*store.Run{}
	for _, row := range set.rows {
		children[row.ParentRowID] = append(children[row.ParentRowID], row.Run)
	}
	for i := 0; i < len(renamed); i++ {
		parent := renamed[i]
		for _, child := range children[parent.RowID] {
			if labels := merge.Inherit(&child.Run, &parent.Run); labels != child.Labels {
				relabel(child, &labels)
				child.Labels = labels
				renamed = append(renamed, child)
			}
		}
	}
	return nil
}

// GetOrCreate returns a run, which it makes if there is none.
func (set *RunSet) GetOrCreate(key spend.RunKey) (*store.Run, error) {
	if set.latest != nil && set.latest.RunKey == key {
		return set.latest, nil
	}
	if err := set.load(key); err != nil {
		return nil, err
	}
	set.latest = set.byKey[key].Run
	return set.latest, nil
}

// seek reads at one go those of some runs that were not looked for before.
func (set *RunSet) seek(keys ...spend.RunKey) error {
	var missing []string
	for _, key := range keys {
		if key.ID != "" && set.byKey[key] == nil && !set.sought[key.ID] {
			missing = append(missing, key.ID)
			set.sought[key.ID] = true
		}
	}
	if missing == nil {
		return nil
	}
	stored, err := set.tx.RunsNamed(set.workspace, missing)
	set.Keep(stored)
	return err
}

// load is seek, and makes the runs that are new.
func (set *RunSet) load(keys ...spend.RunKey) error {
	if err := set.seek(keys...); err != nil {
		return err
	}
	for _, key := range keys {
		if key.ID == "" || set.byKey[key] != nil {
			continue
		}
		rowID, err := set.tx.NewRunRowID()
		if err != nil {
			return err
		}
		set.add(&runRow{Run: &store.Run{Run: spend.Run{RunKey: key}, RowID: rowID, Workspace: set.workspace}})
	}
	return nil
}

// withRowIDs returns stored runs, of any workspace, by their rows' ids.
func (set *RunSet) withRowIDs(rowIDs []int64) (runs []*store.Run, err error) {
	var missing []int64
	for _, id := range rowIDs {
		if set.byRowID[id] == nil {
			missing = append(missing, id)
		}
	}
	stored, err := set.tx.Runs(missing)
	set.Keep(stored)
	for _, id := range rowIDs {
		if row := set.byRowID[id]; row != nil {
			runs = append(runs, row.Run)
		}
	}
	return runs, err
}

func (set *RunSet) Keep(stored []*store.Run) {
	for _, run := range stored {
		if set.byRowID[run.RowID] == nil {
			set.add(&runRow{Run: run, saved: *run})
		}
	}
}

func (set *RunSet) add(row *runRow) {
	set.rows = append(set.rows, row)
	set.byRowID[row.RowID] = row
	if row.Workspace == set.workspace {
		set.byKey[row.RunKey] = row
	}
}

// Save writes the runs that are new or have changed.
func (set *RunSet) Save() error {
	err := set.passUp()
	if err != nil {
		return err
	}
	var added []*store.Run
	for _, row := range set.rows {
		switch {
		case row.saved.RowID == 0:
			added = append(added, row.Run)
		case row.saved != *row.Run:
			if err := set.tx.UpdateRun(&row.saved, row.Run); err != nil {
				return err
			}
		}
		row.saved = *row.Run
	}
	return set.tx.InsertRuns(added...)
}

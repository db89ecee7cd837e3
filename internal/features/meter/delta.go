package meter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// totalsDelta gathers changes to the rollups and to the runs' totals, to be saved together.
type totalsDelta struct {
	labelSets []spend.Labels
	indexOf   map[spend.Labels]int64
	latest    int64 // calls in a row mostly have the same labels

	// In these keys LabelsID is an index into labelSets.
	rollups map[rollupKey]*spend.Totals
	runs    map[int64]*spend.Totals
}

type rollupKey struct {
	workspace string
	store.RollupKey
}

func newTotalsDelta() *totalsDelta {
	return &totalsDelta{
		indexOf: map[spend.Labels]int64{},
		rollups: map[rollupKey]*spend.Totals{},
		runs:    map[int64]*spend.Totals{},
	}
}

// add adds a change to the rollup and to the run that a call belongs to.
func (d *totalsDelta) add(workspace string, runRowID int64, call *spend.Call, change spend.Totals) {
	key := store.RollupKey{
		Quarter: call.At.Truncate(store.Quarter), RunRowID: runRowID,
		LabelsID: d.index(&call.Labels), Sources: call.Sources(),
	}
	addTo(d.rollups, rollupKey{workspace, key}, change)
	addTo(d.runs, runRowID, change)
}

func addTo[K comparable](sums map[K]*spend.Totals, key K, change spend.Totals) {
	sum := sums[key]
	if sum == nil {
		sum = &spend.Totals{}
		sums[key] = sum
	}
	sum.Add(change)
}

func (d *totalsDelta) index(labels *spend.Labels) int64 {
	if len(d.labelSets) > 0 && d.labelSets[d.latest] == *labels {
		return d.latest
	}
	i, known := d.indexOf[*labels]
	if !known {
		i = int64(len(d.labelSets))
		d.labelSets = append(d.labelSets, *labels)
		d.indexOf[*labels] = i
	}
	d.latest = i
	return i
}

// save applies the changes and saves the runs, and leaves the delta empty.
func (d *totalsDelta) save(tx *store.Tx, runs *RunSet) error {
	ids, err := tx.LabelSets().IDs(d.labelSets)
	if err != nil {
		return err
	}
	changes := map[string][]store.Rollup{}
	for _, key := range slices.SortedFunc(maps.Keys(d.rollups), inStoredOrder) {
		change := store.Rollup{RollupKey: key.RollupKey, Totals: *d.rollups[key]}
		change.LabelsID = ids[key.LabelsID]
		if change.Totals != (spend.Totals{}) {
			changes[key.workspace] = append(changes[key.workspace], change)
		}
	}
	for workspace, rollups := range changes {
		if err := tx.Rollups().Add(workspace, rollups); err != nil {
			return err
		}
	}

	changed, err := runs.withRowIDs(slices.Sorted(maps.Keys(d.runs)))
	if err != nil {
		return err
	}
	for _, run := range changed {
		run.Totals.Add(*d.runs[run.RowID])
		run.Revision++
	}
	*d = *newTotalsDelta()
	return runs.Save()
}

func inStoredOrder(a, b rollupKey) int {
	return cmp.Or(
		cmp.Compare(a.Quarter, b.Quarter),
		cmp.Compare(a.RunRowID, b.RunRowID),
		cmp.Compare(a.LabelsID, b.LabelsID),
	)
}

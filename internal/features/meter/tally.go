package meter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// tally gathers changes to the rollups and to the runs' totals.
type tally struct {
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

func newTally() *tally {
	return &tally{indexOf: map[spend.Labels]int64{}, rollups: map[rollupKey]*spend.Totals{}, runs: map[int64]*spend.Totals{}}
}

// add counts a change to the totals that hold a call.
func (t *tally) add(workspace string, runRowID int64, call *spend.Call, change spend.Totals) {
	key := store.RollupKey{
		Quarter: call.At.Truncate(store.Quarter), RunRowID: runRowID,
		LabelsID: t.index(&call.Labels), Sources: call.Sources(),
	}
	addTo(t.rollups, rollupKey{workspace, key}, change)
	addTo(t.runs, runRowID, change)
}

func addTo[K comparable](sums map[K]*spend.Totals, key K, change spend.Totals) {
	sum := sums[key]
	if sum == nil {
		sum = &spend.Totals{}
		sums[key] = sum
	}
	sum.Add(change)
}

func (t *tally) index(labels *spend.Labels) int64 {
	if len(t.labelSets) > 0 && t.labelSets[t.latest] == *labels {
		return t.latest
	}
	i, known := t.indexOf[*labels]
	if !known {
		i = int64(len(t.labelSets))
		t.labelSets, t.indexOf[*labels] = append(t.labelSets, *labels), i
	}
	t.latest = i
	return i
}

// save applies the changes and saves the runs, and leaves the tally empty.
func (t *tally) save(tx *store.Tx, runs *RunSet) error {
	ids, err := tx.LabelsIDs(t.labelSets)
	if err != nil {
		return err
	}
	changes := map[string][]store.Rollup{}
	for _, key := range slices.SortedFunc(maps.Keys(t.rollups), inStoredOrder) {
		change := store.Rollup{RollupKey: key.RollupKey, Totals: *t.rollups[key]}
		change.LabelsID = ids[key.LabelsID]
		if change.Totals != (spend.Totals{}) {
			changes[key.workspace] = append(changes[key.workspace], change)
		}
	}
	for workspace, rollups := range changes {
		if err := tx.AddRollups(workspace, rollups); err != nil {
			return err
		}
	}

	changed, err := runs.withRowIDs(slices.Sorted(maps.Keys(t.runs)))
	if err != nil {
		return err
	}
	for _, run := range changed {
		run.Totals.Add(*t.runs[run.RowID])
		run.Revision++
	}
	*t = *newTally()
	return runs.Save()
}

func inStoredOrder(a, b rollupKey) int {
	return cmp.Or(cmp.Compare(a.Quarter, b.Quarter), cmp.Compare(a.RunRowID, b.RunRowID), cmp.Compare(a.LabelsID, b.LabelsID))
}

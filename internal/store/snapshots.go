package store

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// SaveSnapshot stores a snapshot of a run. Of the same totals written again,
// the first time holds.
func (tx *Tx) SaveSnapshot(runRowID int64, s spend.Snapshot) error {
	models, err := json.Marshal(s.Models)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (run_id, epoch, digest) DO UPDATE SET taken_at = excluded.taken_at, until_at = excluded.until_at
		WHERE excluded.taken_at < snapshots.taken_at OR excluded.taken_at = snapshots.taken_at AND snapshots.until_at = 0`,
		runRowID, int64(s.Epoch), string(models), int64(s.At), int64(s.Until), int64(xxh3.Hash(models)))
}

// Snapshots returns the snapshots of runs.
func (tx *Tx) Snapshots(runRowIDs []int64) (snapshots []spend.Snapshot, err error) {
	var row spend.Snapshot
	var models []byte
	fields := []any{&row.Run.Client, &row.Run.ID, &row.Epoch, &row.At, &row.Until, &models}
	err = eachIn(tx, `SELECT r.client, r.name, s.epoch, s.taken_at, s.until_at, s.models
		FROM snapshots s JOIN runs r ON r.id = s.run_id WHERE s.run_id IN`, runRowIDs, fields, func() error {
		snapshots = append(snapshots, row)
		return json.Unmarshal(models, &snapshots[len(snapshots)-1].Models)
	})
	return snapshots, err
}

// SnapshotsByRun is Snapshots, for runs of one workspace.
func (tx *Tx) SnapshotsByRun(runRowIDs []int64) (map[spend.RunKey][]spend.Snapshot, error) {
	snapshots, err := tx.Snapshots(runRowIDs)
	byRun := map[spend.RunKey][]spend.Snapshot{}
	for _, s := range snapshots {
		byRun[s.Run] = append(byRun[s.Run], s)
	}
	return byRun, err
}

// Relate notes pairs of runs whose running totals may hold each other's calls.
func (tx *Tx) Relate(pairs [][2]int64) error {
	both := slices.Clone(pairs)
	for _, pair := range pairs {
		both = append(both, [2]int64{pair[1], pair[0]})
	}
	return tx.insertPairs("relatives", both)
}

// Related returns those of the runs that have relatives.
func (tx *Tx) Related(runRowIDs []int64) ([]int64, error) {
	return column[int64](tx, "SELECT DISTINCT run_id FROM relatives WHERE run_id IN", runRowIDs)
}

// Family returns a run with its relatives and theirs. Runs whose counters began
// at the same moment are related too, since a fork keeps its origin's.
func (tx *Tx) Family(workspace string, runRowID int64) ([]int64, error) {
	family := map[int64]bool{runRowID: true}
	for fresh := []int64{runRowID}; len(fresh) > 0; {
		linked, err := column[int64](tx, "SELECT other_id FROM relatives WHERE run_id IN", fresh)
		if err != nil {
			return nil, err
		}
		twins, err := tx.twins(workspace, fresh)
		if err != nil {
			return nil, err
		}
		fresh = nil
		for _, id := range slices.Concat(linked, twins) {
			if !family[id] {
				family[id], fresh = true, append(fresh, id)
			}
		}
	}
	return slices.Sorted(maps.Keys(family)), nil
}

// twins returns the runs whose counters began when one of these runs' did. A
// join would pair each snapshot of a session with each other.
func (tx *Tx) twins(workspace string, runRowIDs []int64) ([]int64, error) {
	epochs, err := column[int64](tx, "SELECT DISTINCT epoch FROM snapshots WHERE epoch > 0 AND run_id IN", runRowIDs)
	if err != nil {
		return nil, err
	}
	return column[int64](tx, "SELECT DISTINCT r.id FROM snapshots s JOIN runs r ON r.id = s.run_id WHERE r.workspace = ? AND s.epoch IN", epochs, workspace)
}

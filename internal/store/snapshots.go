package store

import (
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Save stores a snapshot of a run. If the same totals are saved again, the
// earliest time and the shortest duration are kept.
func (tx SnapshotTable) Save(runRowID int64, s spend.Snapshot) error {
	models, err := json.Marshal(s.Models)
	if err != nil {
		return err
	}
	digest := int64(xxh3.Hash(models))
	err = tx.exec(`INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, 0)
		ON CONFLICT (run_id, epoch, digest) DO UPDATE SET taken_at = excluded.taken_at, until_at = excluded.until_at
		WHERE excluded.taken_at < snapshots.taken_at OR excluded.taken_at = snapshots.taken_at AND snapshots.until_at = 0`,
		runRowID, int64(s.Epoch), string(models), int64(s.At), int64(s.Until), digest)
	if err != nil || s.DurationMillis == 0 {
		return err
	}
	return tx.exec(`UPDATE snapshots SET duration_ms = ?
		WHERE run_id = ? AND epoch = ? AND digest = ? AND (duration_ms = 0 OR duration_ms > ?)`,
		s.DurationMillis, runRowID, int64(s.Epoch), digest, s.DurationMillis)
}

// OfRuns returns the snapshots of runs.
func (tx SnapshotTable) OfRuns(runRowIDs []int64) (snapshots []spend.Snapshot, err error) {
	var row spend.Snapshot
	var models []byte
	fields := []any{&row.Run.Client, &row.Run.ID, &row.Epoch, &row.At, &row.Until, &row.DurationMillis, &models}
	const query = "SELECT r.client, r.name, s.epoch, s.taken_at, s.until_at, s.duration_ms, s.models" +
		" FROM snapshots s" + joinRuns + "s.run_id WHERE s.run_id IN"
	err = eachIn(tx.Tx, query, runRowIDs, fields, func() error {
		snapshots = append(snapshots, row)
		return json.Unmarshal(models, &snapshots[len(snapshots)-1].Models)
	})
	return snapshots, err
}

// ByRunKey returns the snapshots of runs by their keys. The runs must be of one workspace.
func (tx SnapshotTable) ByRunKey(runRowIDs []int64) (map[spend.RunKey][]spend.Snapshot, error) {
	snapshots, err := tx.OfRuns(runRowIDs)
	byRun := map[spend.RunKey][]spend.Snapshot{}
	for _, s := range snapshots {
		byRun[s.Run] = append(byRun[s.Run], s)
	}
	return byRun, err
}

// RunsWithEpochs returns, for the epoch of each snapshot, the runs that have a snapshot with that epoch.
func (tx SnapshotTable) RunsWithEpochs(
	workspace string, snapshots []spend.Snapshot,
) (map[spend.Instant][]spend.RunKey, error) {
	var epochs []int64
	for _, s := range snapshots {
		epochs = append(epochs, int64(s.Epoch))
	}
	var epoch spend.Instant
	var run spend.RunKey
	runs := map[spend.Instant][]spend.RunKey{}
	return runs, eachIn(tx.Tx, "SELECT DISTINCT s.epoch, r.client, r.name"+fromSnapshotsByEpoch,
		distinct(epochs), []any{(*int64)(&epoch), &run.Client, &run.ID}, func() error {
			runs[epoch] = append(runs[epoch], run)
			return nil
		}, workspace)
}

// fromSnapshotsByEpoch ends a query for eachIn. Its leading argument is a workspace.
const fromSnapshotsByEpoch = " FROM snapshots s" + joinRuns + "s.run_id" +
	" WHERE COALESCE(r.workspace, '') = ? AND s.epoch > 0 AND s.epoch IN"

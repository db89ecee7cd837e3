package store

// The parts of a run that are pushed beside its pages, whose ids are positive.
const (
	RunPart       = 0
	SnapshotsPart = -1
)

// Pushed says that a server holds a part of a run as it was at some stamp.
type Pushed struct{ Part, RunRowID, Stamp int64 }

// PushedStamp returns the stamp at which a server holds a part of a run, or zero.
func (tx *Tx) PushedStamp(server string, part, runRowID int64) (stamp int64, err error) {
	err = tx.get("SELECT stamp FROM pushes WHERE server = ? AND part = ? AND run_id = ?", []any{server, part, runRowID}, &stamp)
	return stamp, err
}

// SavePushed notes what a server holds.
func (tx *Tx) SavePushed(server string, p Pushed) error {
	return tx.exec("INSERT INTO pushes VALUES (?, ?, ?, ?) ON CONFLICT (server, part, run_id) DO UPDATE SET stamp = excluded.stamp",
		server, p.Part, p.RunRowID, p.Stamp)
}

// ForgetPushed forgets all that a server was known to hold.
func (tx *Tx) ForgetPushed(server string) error {
	return tx.exec("DELETE FROM pushes WHERE server = ?", server)
}

// EachPageOf visits a run's pages, one at a time in memory.
func (tx *Tx) EachPageOf(runRowID int64, visit func(*Page) error) error {
	ids, err := tx.PageIDs([]int64{runRowID})
	for i := 0; i < len(ids) && err == nil; i++ {
		var pages []*Page
		if pages, err = tx.Pages(ids[i : i+1]); len(pages) == 1 && err == nil {
			err = visit(pages[0])
		}
	}
	return err
}

// LastRunRowID returns the id of the latest run's row, or zero.
func (tx *Tx) LastRunRowID() (id int64, err error) {
	err = tx.get("SELECT COALESCE(MAX(id), 0) FROM runs", nil, &id)
	return id, err
}

// RunsCountingFrom returns the runs, of any workspace, whose counters began at a moment.
func (tx *Tx) RunsCountingFrom(epoch int64) ([]*Run, error) {
	return tx.runsWhere("r.id IN (SELECT run_id FROM snapshots WHERE epoch = ? AND epoch > 0)", epoch)
}

package store

import "cmp"

// A run is pushed to a server in parts. A positive part is a call block's id, and these are the other two.
const (
	PushRun       = 0
	PushSnapshots = -1
)

// PushPart names a part of a run.
type PushPart struct{ RunRowID, Part int64 }

// PushedParts has a hash of each part as it was last pushed to a server.
type PushedParts map[PushPart]int64

// OfRuns returns what was pushed to a server of some runs, without their call blocks.
func (tx PushTable) OfRuns(server string, runs []*Run) (PushedParts, error) {
	return tx.pushed("part <= 0", server, runs)
}

// OfBlocks returns what was pushed to a server of some runs' call blocks.
func (tx PushTable) OfBlocks(server string, runs []*Run) (PushedParts, error) {
	return tx.pushed("part > 0", server, runs)
}

func (tx *Tx) pushed(condition, server string, runs []*Run) (PushedParts, error) {
	var part PushPart
	var stamp int64
	parts := PushedParts{}
	return parts, eachIn(tx, "SELECT run_id, part, stamp FROM pushes WHERE server = ? AND "+condition+" AND run_id IN",
		RowIDs(runs), []any{&part.RunRowID, &part.Part, &stamp}, func() error {
			parts[part] = stamp
			return nil
		}, server)
}

// Save records parts that were pushed to a server.
func (tx PushTable) Save(server string, parts PushedParts) error {
	for part, stamp := range parts {
		err := tx.exec(`INSERT INTO pushes VALUES (?, ?, ?, ?) ON CONFLICT (server, run_id, part) DO UPDATE
			SET stamp = excluded.stamp`, server, part.RunRowID, part.Part, stamp)
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteServer deletes the records of all that was pushed to a server.
func (tx PushTable) DeleteServer(server string) error {
	return tx.exec("DELETE FROM pushes WHERE server = ?", server)
}

// DeleteRuns deletes the records of what was pushed of some runs, for every server.
// It reports whether this database has ever pushed.
func (tx PushTable) DeleteRuns(rowIDs []int64) (pushes bool, err error) {
	const nextServer = "SELECT COALESCE((SELECT server FROM pushes WHERE server > ? ORDER BY server LIMIT 1), '')"
	rowIDs = distinct(rowIDs)
	for server := ""; err == nil; pushes = true {
		err = tx.get(nextServer, []any{server}, &server)
		if server == "" {
			break
		}
		// A placeholder row keeps the server known, even if all of its other rows are deleted.
		err = cmp.Or(err, tx.Save(server, PushedParts{PushPart{}: 0}))
		for _, rowID := range rowIDs {
			err = cmp.Or(err, tx.exec("DELETE FROM pushes WHERE server = ? AND run_id = ?", server, rowID))
		}
	}
	return pushes, err
}

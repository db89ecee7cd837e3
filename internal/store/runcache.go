package store

import "slices"

// maxCachedNames bounds a runCache, at about a kilobyte for each.
const maxCachedNames = 8192

// runCache is a writer's copy of the clients' runs that it has read lately.
// Sessions go on for many writes, and reading one costs as much as writing it.
// It serves only SQLite, which can say whether another connection has written.
type runCache struct {
	// byName has all runs of each name, and is nil until the connection has updated one.
	byName map[string][]Run
	// version is the database's data_version when the copies were right.
	version int64
}

// cachedRunsNamed returns the runs of all workspaces that have any of the names.
func (tx *Tx) cachedRunsNamed(names []string) (runs []*Run, err error) {
	cache := &tx.runs
	if cache.byName == nil {
		return runsIn(tx, "r.name", names)
	}
	if len(cache.byName) > 0 {
		if err := tx.checkRunCache(); err != nil {
			return nil, err
		}
	}
	var missing []string
	for _, name := range names {
		if cache.byName[name] == nil {
			missing = append(missing, name)
		}
		for _, run := range cache.byName[name] {
			runs = append(runs, &run)
		}
	}
	read, err := runsIn(tx, "r.name", missing)
	// Only runs of no client are ever deleted, so those are not kept.
	if err == nil && read != nil && !slices.ContainsFunc(read, func(r *Run) bool { return r.Client == "" }) {
		err = tx.checkRunCache()
		for _, run := range read {
			cache.byName[run.ID] = append(cache.byName[run.ID], *run)
		}
	}
	return append(runs, read...), err
}

// checkRunCache empties the cache if it is full or may be stale, and has that
// done should the write fail.
func (tx *Tx) checkRunCache() error {
	if tx.checkedRuns {
		return nil
	}
	tx.checkedRuns = true
	cache := &tx.runs
	tx.OnFailure(func() { clear(cache.byName) })
	var version int64
	err := tx.get("PRAGMA data_version", nil, &version)
	if err != nil || version != cache.version || len(cache.byName) > maxCachedNames {
		clear(cache.byName)
	}
	cache.version = version
	return err
}

// noteGrown keeps the cache in step with a run that only has more calls.
func (tx *Tx) noteGrown(r *Run) error {
	if tx.runs.byName == nil && !tx.db.Shared() {
		tx.runs.byName = map[string][]Run{}
	}
	cached := tx.runs.byName[r.ID]
	i := slices.IndexFunc(cached, func(run Run) bool { return run.RowID == r.RowID })
	if i < 0 {
		return nil
	}
	cached[i].Ended = r.Ended
	cached[i].Revision = r.Revision
	cached[i].Totals = r.Totals
	return tx.checkRunCache()
}

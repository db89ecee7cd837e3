package store

import "slices"

// maxCachedNames limits a runCache. Each name takes about a kilobyte.
const maxCachedNames = 8192

// runCache is a writer's copy, in memory, of the clients' runs that it has read lately.
// A session lasts for many writes, and reading its run costs as much as writing it. The
// cache is used only on SQLite, which can say whether another connection has written.
type runCache struct {
	// byName has all the runs of each name. It is nil until the connection has updated a run.
	byName map[string][]Run
	// version is the database's data_version when the copies were last known to be current.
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
	// Only runs without a client are ever deleted, so those are not cached.
	if err == nil && read != nil && !slices.ContainsFunc(read, func(r *Run) bool { return r.Client == "" }) {
		err = tx.checkRunCache()
		for _, run := range read {
			cache.byName[run.ID] = append(cache.byName[run.ID], *run)
		}
	}
	return append(runs, read...), err
}

// checkRunCache empties the cache if it is full or may be stale. It also arranges for
// the cache to be emptied if the write fails.
func (tx *Tx) checkRunCache() error {
	if tx.runCacheChecked {
		return nil
	}
	tx.runCacheChecked = true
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

// updateCachedTotals updates the cached copy of a run that has only gained calls.
func (tx *Tx) updateCachedTotals(r *Run) error {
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

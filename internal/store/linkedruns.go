package store

import (
	"cmp"
	"maps"
	"slices"
)

// Link links pairs of runs whose snapshots may include each other's calls.
func (tx LinkedRunTable) Link(pairs [][2]int64) error {
	both := slices.Clone(pairs)
	for _, pair := range pairs {
		both = append(both, [2]int64{pair[1], pair[0]})
	}
	return tx.insertPairs("linked_runs", both)
}

// Among returns those of some runs that are linked to another run.
func (tx LinkedRunTable) Among(runRowIDs []int64) ([]int64, error) {
	return selectColumnIn[int64](tx.Tx, "SELECT DISTINCT run_id FROM linked_runs WHERE run_id IN", runRowIDs)
}

// Groups returns the groups of linked runs that some runs belong to, each once and
// in order of row id. A group has all the runs that links lead to, directly or not. Runs
// whose snapshots have the same epoch are linked too, since a fork keeps its origin's epoch.
func (tx LinkedRunTable) Groups(workspace string, runRowIDs []int64) (groups [][]int64, err error) {
	links, err := tx.reachableLinks(workspace, runRowIDs)
	grouped := map[int64]bool{}
	for _, first := range slices.Sorted(slices.Values(runRowIDs)) {
		if grouped[first] {
			continue
		}
		group := []int64{first}
		grouped[first] = true
		for i := 0; i < len(group); i++ {
			for _, other := range links[group[i]] {
				if !grouped[other] {
					group = append(group, other)
					grouped[other] = true
				}
			}
		}
		group = slices.DeleteFunc(group, func(id int64) bool { return id < 0 })
		groups = append(groups, distinct(group))
	}
	return groups, err
}

// reachableLinks returns the graph of all links that can be reached from some runs. An
// epoch is a node of the graph too, under its negated value. That avoids a link for
// every pair of one session's many snapshots.
func (tx *Tx) reachableLinks(workspace string, runRowIDs []int64) (map[int64][]int64, error) {
	links := map[int64][]int64{}
	var from, to int64
	var next map[int64]bool
	link := func() error {
		links[from] = append(links[from], to)
		next[to] = true
		return nil
	}
	met := map[int64]bool{}
	fields := []any{&from, &to}
	for fresh := runRowIDs; len(fresh) > 0; {
		var runs, moments []int64
		for _, id := range fresh {
			met[id] = true
			if id < 0 {
				moments = append(moments, -id)
			} else {
				runs = append(runs, id)
			}
		}
		next = map[int64]bool{}
		runs = distinct(runs)
		err := cmp.Or(
			eachIn(tx, "SELECT run_id, other_id FROM linked_runs WHERE run_id IN", runs, fields, link),
			eachIn(tx, "SELECT DISTINCT run_id, -epoch FROM snapshots WHERE epoch > 0 AND run_id IN", runs, fields, link),
			eachIn(tx, "SELECT DISTINCT -s.epoch, r.id"+fromSnapshotsByEpoch, distinct(moments), fields, link, workspace))
		if err != nil {
			return nil, err
		}
		fresh = slices.DeleteFunc(slices.Collect(maps.Keys(next)), func(id int64) bool { return met[id] })
	}
	return links, nil
}

package store

import (
	"cmp"
	"maps"
	"slices"
)

// fromSnapshotsByEpoch takes a workspace.
const fromSnapshotsByEpoch = " FROM snapshots s" + joinRuns + "s.run_id WHERE COALESCE(r.workspace, '') = ? AND s.epoch > 0 AND s.epoch IN"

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

// Families returns the families that some runs belong to, each once and in order
// of rows. A family is a run with its relatives and theirs. Runs whose counters
// began at the same moment are related too, since a fork keeps its origin's.
func (tx *Tx) Families(workspace string, runRowIDs []int64) (families [][]int64, err error) {
	links, err := tx.kinship(workspace, runRowIDs)
	placed := map[int64]bool{}
	for _, first := range slices.Sorted(slices.Values(runRowIDs)) {
		if placed[first] {
			continue
		}
		family := []int64{first}
		placed[first] = true
		for i := 0; i < len(family); i++ {
			for _, other := range links[family[i]] {
				if !placed[other] {
					family = append(family, other)
					placed[other] = true
				}
			}
		}
		family = slices.DeleteFunc(family, func(id int64) bool { return id < 0 })
		families = append(families, distinct(family))
	}
	return families, err
}

// kinship returns all the links that lead on from some runs. A moment at which
// counters began stands among the runs as its negative, so that the many
// snapshots of one session are not each paired with each other.
func (tx *Tx) kinship(workspace string, runRowIDs []int64) (map[int64][]int64, error) {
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
		next, runs = map[int64]bool{}, distinct(runs)
		err := cmp.Or(
			eachIn(tx, "SELECT run_id, other_id FROM relatives WHERE run_id IN", runs, fields, link),
			eachIn(tx, "SELECT DISTINCT run_id, -epoch FROM snapshots WHERE epoch > 0 AND run_id IN", runs, fields, link),
			eachIn(tx, "SELECT DISTINCT -s.epoch, r.id"+fromSnapshotsByEpoch, distinct(moments), fields, link, workspace))
		if err != nil {
			return nil, err
		}
		fresh = slices.DeleteFunc(slices.Collect(maps.Keys(next)), func(id int64) bool { return met[id] })
	}
	return links, nil
}

package report

import (
	"math/rand/v2"
	"testing"

	"github.com/gasto-dev/gasto/internal/store"
)

func TestPositionsAndTreeSumsMatchAWalkToTheRoot(t *testing.T) {
	const runs = 60
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := &View{Runs: map[int64]*store.Run{}}
		var parents, got, want ByRun[int64]
		ids := []int64{0}
		for _, i := range r.Perm(runs) { // a parent's row id may be higher than its child's
			id := int64(i + 1)
			parent := ids[len(ids)-1-r.IntN(min(len(ids), 3))]
			v.Runs[id] = &store.Run{RowID: id, ParentRowID: parent}
			*parents.At(id) = parent
			*got.At(id) = id
			ids = append(ids, id)
		}
		for id := int64(1); id <= runs; id++ {
			walked := Position{Depth: -1}
			for above := id; above != 0; above = *parents.At(above) {
				walked = Position{RootRowID: above, Depth: walked.Depth + 1}
				*want.At(above) += id
			}
			if position := v.Position(v.Runs[id]); position != walked {
				t.Fatalf("seed %d: run %d is at %+v, want %+v", seed, id, position, walked)
			}
		}
		childrenFirst(&parents, func(rowID, parent int64) { *got.At(parent) += *got.At(rowID) })
		for id, sum := range want.All() {
			if *got.At(id) != sum {
				t.Fatalf("seed %d: the tree of run %d adds up to %d, want %d", seed, id, *got.At(id), sum)
			}
		}
	}
}

func TestACycleOfRunsHasOneRoot(t *testing.T) {
	v := &View{Runs: map[int64]*store.Run{}}
	for id, parent := range map[int64]int64{1: 2, 2: 3, 3: 1, 4: 3} {
		v.Runs[id] = &store.Run{RowID: id, ParentRowID: parent}
	}
	for i, depth := range []int{0, 2, 1, 2} {
		if got := v.Position(v.Runs[int64(i+1)]); got != (Position{RootRowID: 1, Depth: depth}) {
			t.Errorf("run %d is at %+v, want depth %d below run 1", i+1, got, depth)
		}
	}
}

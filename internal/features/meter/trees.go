package meter

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

func (row *runRow) moved() bool { return row.ParentRowID != row.saved.ParentRowID }

// passUp adds to the outlay below each run what has changed there since the set
// was saved. It takes one step for each run, however wide or deep the trees are.
func (set *RunSet) passUp() error {
	var changed []*runRow
	var movedIDs []int64
	for _, row := range set.rows {
		if row.moved() || row.ParentRowID != 0 && row.Outlay() != row.saved.Outlay() {
			changed = append(changed, row)
		}
		if row.moved() && row.saved.RowID != 0 {
			movedIDs = append(movedIDs, row.RowID)
		}
	}
	if changed == nil {
		return nil
	}
	changed, err := set.withAncestors(changed)
	if err != nil {
		return err
	}
	carried, err := set.tx.Below(movedIDs)
	if err != nil {
		return err
	}

	changed, below := set.childrenFirst(changed), map[int64]store.Outlay{}
	for _, row := range changed {
		if from, to := row.saved.ParentRowID, row.ParentRowID; from != to {
			tree := row.saved.Outlay().Plus(carried[row.RowID])
			below[from], below[to] = below[from].Minus(tree), below[to].Plus(tree)
		}
	}
	for _, row := range changed {
		below[row.ParentRowID] = below[row.ParentRowID].Plus(below[row.RowID]).Plus(row.Outlay().Minus(row.saved.Outlay()))
	}
	delete(below, 0) // which stands above the roots
	return set.tx.AddBelow(below)
}

// withAncestors adds the runs that are or were above some, a generation at a time.
func (set *RunSet) withAncestors(rows []*runRow) ([]*runRow, error) {
	met := map[int64]bool{0: true}
	for _, row := range rows {
		met[row.RowID] = true
	}
	for generation := rows; generation != nil; rows = append(rows, generation...) {
		var parentIDs []int64
		for _, row := range generation {
			for _, id := range [...]int64{row.ParentRowID, row.saved.ParentRowID} {
				if !met[id] {
					parentIDs = append(parentIDs, id)
					met[id] = true
				}
			}
		}
		parents, err := set.withRowIDs(parentIDs)
		if err != nil {
			return nil, err
		}
		generation = nil
		for _, parent := range parents {
			generation = append(generation, set.byRowID[parent.RowID])
		}
	}
	return rows, nil
}

// childrenFirst orders runs, among which are all their ancestors. One that a
// damaged report would make its own ancestor becomes a root instead.
func (set *RunSet) childrenFirst(rows []*runRow) (ordered []*runRow) {
	const climbing, placed = 1, 2
	state := map[*runRow]int{}
	for i := 0; i < len(rows); i++ {
		var line []*runRow
		row := rows[i]
		for ; row != nil && state[row] == 0; row = set.byRowID[row.ParentRowID] {
			line = append(line, row)
			state[row] = climbing
		}
		if state[row] == climbing {
			circle := line[slices.Index(line, row):]
			cut := circle[max(slices.IndexFunc(circle, (*runRow).moved), 0)]
			cut.Parent = spend.RunKey{}
			cut.ParentRowID = 0
			for _, row := range line {
				delete(state, row)
			}
			i--
			continue
		}
		for _, row := range slices.Backward(line) {
			ordered = append(ordered, row)
			state[row] = placed
		}
	}
	slices.Reverse(ordered)
	return ordered
}

// auditBelow checks that what is below each run is its children's trees.
func auditBelow(tx *store.Tx, runs []*store.Run, audit *Audit) error {
	stored, err := tx.Below(store.RowIDs(runs))
	if err != nil {
		return err
	}
	children := map[int64]store.Outlay{}
	for _, run := range runs {
		children[run.ParentRowID] = children[run.ParentRowID].Plus(run.Outlay()).Plus(stored[run.RowID])
	}
	for _, run := range runs {
		if gap := children[run.RowID].Minus(stored[run.RowID]); gap != (store.Outlay{}) {
			audit.Fault("what is below run %s differs from its children by %d calls and %s dollars", run.ID, gap.Calls, gap.Cost.Decimal())
		}
	}
	return nil
}

// rebuildBelow works it out again, as if every run were new.
func rebuildBelow(tx *store.Tx) error {
	runs, err := tx.AllRuns()
	if err != nil {
		return err
	}
	set := newRunSet(tx, "")
	for _, run := range runs {
		set.add(&runRow{Run: run})
	}
	return cmp.Or(tx.DropBelow(), set.passUp())
}

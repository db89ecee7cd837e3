package report

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/store"
)

// Position is where a run is in its tree.
type Position struct {
	// RootRowID identifies the run at the top of the tree, and Depth counts the levels below it.
	RootRowID int64
	Depth     int
	// rootHiddenKnown says that the root's hidden spend is known.
	rootHiddenKnown bool
}

// Position returns a run's position in its tree. It reads each ancestor only once for
// all of a view's runs, so a deep chain takes no longer than a wide tree.
func (v *View) Position(run *store.Run) Position {
	if run.ParentRowID == 0 {
		return Position{RootRowID: run.RowID, rootHiddenKnown: run.HiddenKnown}
	}
	position := v.ancestorPosition(run.ParentRowID)
	if position.RootRowID == 0 || position.RootRowID == run.RowID { // the parent is missing, or is part of a cycle
		return Position{RootRowID: run.RowID, rootHiddenKnown: run.HiddenKnown}
	}
	position.Depth++
	return position
}

// ancestorPosition returns the position of the run with a row id, or zero if there is no such run.
func (v *View) ancestorPosition(rowID int64) Position {
	// Each new run on the way up is first noted as a root. That ends the walk if damaged data forms a cycle.
	v.path = v.path[:0]
	id := rowID
	for id != 0 && v.positions.At(id).RootRowID == 0 {
		run := v.Runs[id]
		if run == nil {
			run = &v.ancestor
			if !v.RunReader.Read(id, store.RunOutline, run) {
				break
			}
		}
		*v.positions.At(id) = Position{RootRowID: id, rootHiddenKnown: run.HiddenKnown}
		v.path = append(v.path, id)
		id = run.ParentRowID
	}
	var above Position
	if id != 0 && !slices.Contains(v.path, id) {
		above = *v.positions.At(id)
	}
	for _, id := range slices.Backward(v.path) {
		if above.RootRowID != 0 {
			above.Depth++
			*v.positions.At(id) = above
		}
		above = *v.positions.At(id)
	}
	return *v.positions.At(rowID)
}

// childrenFirst visits each run that has a parent, after all the run's children. It skips the runs of a cycle.
func childrenFirst(parents *ByRun[int64], visit func(rowID, parent int64)) {
	const visited = -1
	var childrenLeft ByRun[int32]
	for _, parent := range parents.All() {
		*childrenLeft.At(parent)++
	}
	for rowID, parent := range parents.All() {
		for parent != 0 && *childrenLeft.At(rowID) == 0 {
			visit(rowID, parent)
			*childrenLeft.At(rowID) = visited
			*childrenLeft.At(parent)--
			rowID = parent
			parent = *parents.At(rowID)
		}
	}
}

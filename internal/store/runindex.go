package store

import (
	"cmp"
	"slices"
)

// blockRuns is how many runs share a pack. Block n has the ids from n times that.
const blockRuns = 512

// RunParts chooses among a run's fields, most of which most reports do not need.
type RunParts uint8

// The parts of a run. Each is a part of its pack, in this order.
const (
	// RunOutline has its place, workspace, trigger, state, start and end.
	RunOutline RunParts = 1 << iota
	RunLabels
	RunTotals
	// RunNames has its own key, its parent's and its origin's, and all the rest.
	RunNames

	WholeRun     = RunOutline | RunLabels | RunTotals | RunNames
	runPartCount = 4
)

func (g *glossary) run(r *Run, part RunParts) {
	p := &g.packer
	switch part {
	case RunOutline:
		number(p, &r.ParentRowID)
		p.flags(&r.HiddenKnown, &r.Managed)
		number(p, &r.Started)
		relative(p, &r.Ended, r.Started)
		word(g, &r.Workspace)
		word(g, &r.Trigger)
		word(g, &r.State)
		word(g, &r.ErrorCode)
	case RunLabels:
		g.labels(&r.Labels)
	case RunTotals:
		p.totals(&r.Totals)
	default:
		for _, name := range [...]*string{&r.ID, &r.Client, &r.Scope, &r.Parent.ID, &r.Parent.Client, &r.Parent.Scope, &r.Origin.ID, &r.Origin.Client} {
			word(g, name)
		}
		number(p, &r.Born)
		number(p, &r.Revision)
	}
}

// packRuns packs each part of a block as the sizes of its runs, and then the runs.
// An id that no run has takes no room.
func packRuns(runs []*Run) (parts [][]byte) {
	for part := range runPartCount {
		g := newGlossary()
		var sizes [blockRuns]int
		for _, run := range runs {
			before := len(g.out)
			g.run(run, 1<<part)
			sizes[run.RowID%blockRuns] = len(g.out) - before
		}
		var head packer
		for i := range sizes {
			number(&head, &sizes[i])
		}
		g.out = append(head.out, g.out...)
		parts = append(parts, g.packed())
	}
	return parts
}

// runPart is a part of a block, open for reading in any order.
type runPart struct {
	glossary
	all    string
	starts [blockRuns + 1]uint32
}

func openRunPart(body string) (*runPart, error) {
	part := &runPart{glossary: openGlossary(body)}
	for i := range blockRuns {
		part.starts[i+1] = part.starts[i] + uint32(part.length(0))
	}
	part.all = part.in
	if part.damaged || int(part.starts[blockRuns]) != len(part.all) {
		return nil, ErrDamagedPack
	}
	return part, nil
}

func blockExtent(number int64) Extent {
	return Extent{runsSeries, number * blockRuns, (number + 1) * blockRuns}
}

func (tx *Tx) runsWithin(e Extent) ([]*Run, error) {
	return tx.runsWhere("r.id >= ? AND r.id < ? ORDER BY r.id", e.since, e.until)
}

// unpackedRuns leaves out the last block, to which runs are still added.
func (tx *Tx) unpackedRuns() (due []Extent, err error) {
	next, err := tx.nextID("runs")
	if err != nil {
		return nil, err
	}
	packs, err := tx.packsWithin(wholeSeries(runsSeries))
	for number := range next / blockRuns {
		if e := blockExtent(number); len(packs) > 0 && packs[0] == e {
			packs = packs[1:]
		} else {
			due = append(due, e)
		}
	}
	return due, err
}

// RunIndex reads very many runs by their rows' ids, and keeps them packed. After
// a failure it finds no run, and Err tells why.
type RunIndex struct {
	tx     *Tx
	blocks []*runBlock
	// loose has the runs that were read from their rows, and nil for ids without one.
	loose map[int64]*Run
	err   error
}

// runBlock has the parts that were needed so far, and none if it has no pack.
type runBlock [runPartCount]*runPart

// NewRunIndex returns an index that is valid during the transaction.
func (tx *Tx) NewRunIndex() *RunIndex { return &RunIndex{tx: tx, loose: map[int64]*Run{}} }

// Err returns the first failure.
func (x *RunIndex) Err() error { return x.err }

// block returns the block of a run, or nil if that has no pack.
func (x *RunIndex) block(rowID int64) *runBlock {
	number := rowID / blockRuns
	if missing := int(number) + 1 - len(x.blocks); missing > 0 {
		x.blocks = append(x.blocks, make([]*runBlock, missing)...)
	}
	if x.blocks[number] == nil {
		x.blocks[number] = &runBlock{x.open(number, 0)}
	}
	if x.blocks[number][0] == nil {
		return nil
	}
	return x.blocks[number]
}

func (x *RunIndex) open(number int64, part int) (opened *runPart) {
	if x.tx.packsShunned && part == 0 {
		return nil
	}
	body, err := x.tx.packPart(blockExtent(number), part)
	if err == nil && (body != "" || part > 0) {
		opened, err = openRunPart(body)
	}
	x.err = cmp.Or(x.err, err)
	return opened
}

// Expect reads at one go those of a stretch's runs that are in no pack.
func (x *RunIndex) Expect(s *Stretch) {
	var rowIDs []int64
	for i := range s.Rollups {
		if id := s.Rollups[i].RunRowID; x.block(id) == nil && x.loose[id] == nil {
			rowIDs = append(rowIDs, id)
		}
	}
	x.keep(x.tx.Runs(distinct(rowIDs)))
}

func (x *RunIndex) keep(runs []*Run, err error) {
	x.err = cmp.Or(x.err, err)
	for _, run := range runs {
		x.loose[run.RowID] = run
	}
}

// Read sets at least some parts of run to those of the run with an id, and
// reports whether there is one.
func (x *RunIndex) Read(rowID int64, parts RunParts, run *Run) bool {
	block := x.block(rowID)
	if block == nil {
		return x.readLoose(rowID, run)
	}
	run.RowID = rowID
	for i, at := 0, rowID%blockRuns; i < runPartCount; i++ {
		if parts&(1<<i) == 0 {
			continue
		}
		if block[i] == nil && x.err == nil {
			block[i] = x.open(rowID/blockRuns, i)
		}
		part := block[i]
		if x.err != nil || part.starts[at] == part.starts[at+1] {
			return false
		}
		part.in = part.all[part.starts[at]:]
		part.run(run, 1<<i)
		if part.damaged {
			x.err = ErrDamagedPack
		}
	}
	return x.err == nil
}

func (x *RunIndex) readLoose(rowID int64, run *Run) bool {
	if _, known := x.loose[rowID]; !known && x.err == nil {
		x.loose[rowID] = nil
		x.keep(x.tx.Runs([]int64{rowID}))
	}
	found := x.loose[rowID]
	if found != nil {
		*run = *found
	}
	return found != nil && x.err == nil
}

// Each visits the outlines of a workspace's runs, each valid only during its visit.
func (x *RunIndex) Each(workspace string, visit func(*Run)) {
	next, err := x.tx.nextID("runs")
	x.err = cmp.Or(x.err, err)
	var run Run
	for id := int64(0); id < next && x.err == nil; id++ {
		if id%blockRuns == 0 && x.block(id) == nil {
			x.keep(x.tx.runsWithin(blockExtent(id / blockRuns)))
		}
		if x.Read(id, RunOutline, &run) && run.Workspace == workspace {
			visit(&run)
		}
	}
}

// EachRuns visits a workspace's whole runs in order of their rows, a block at a time.
func (tx *Tx) EachRuns(workspace string, visit func([]*Run) error) error {
	next, err := tx.nextID("runs")
	for number := int64(0); number*blockRuns < next && err == nil; number++ {
		var runs []*Run
		if runs, err = tx.wholeBlock(number); err == nil {
			err = visit(slices.DeleteFunc(runs, func(run *Run) bool { return run.Workspace != workspace }))
		}
	}
	return err
}

func (tx *Tx) wholeBlock(number int64) (runs []*Run, err error) {
	x := tx.NewRunIndex()
	e := blockExtent(number)
	if x.block(e.since) == nil && x.err == nil {
		return tx.runsWithin(e)
	}
	all := make([]Run, blockRuns)
	for i := range all {
		if x.Read(e.since+int64(i), WholeRun, &all[i]) {
			runs = append(runs, &all[i])
		}
	}
	return runs, x.err
}

package teamsync

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/rules/topup"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Part is some of a run that a server lacks, as lines of a parcel.
type Part struct {
	Run   spend.RunKey
	Lines [][]byte
	// Calls counts the calls in it. Snapshots says that it has the run's snapshots.
	Calls     int64
	Snapshots bool

	part  store.RunsPart
	stamp int64
}

// Unsent visits what a server lacks of the default workspace, as it stands at
// one moment. Snapshots come last, lest calls that are yet to come pass for
// hidden spend. Given a session, it visits only that tree, and no snapshots.
func (t Sync) Unsent(ctx context.Context, server string, session spend.RunKey, visit func(Part) error) error {
	return t.db.Read(ctx, func(tx *store.Tx) error {
		o := outbox{tx, server, visit}
		if session.ID == "" {
			if err := o.retractions(); err != nil {
				return err
			}
			if err := tx.EachRuns(spend.DefaultWorkspace, o.calls); err != nil {
				return err
			}
			return tx.EachRuns(spend.DefaultWorkspace, o.snapshots)
		}
		runs, err := storedRuns(tx, spend.DefaultWorkspace, []spend.RunKey{session})
		if err != nil || len(runs) == 0 {
			return err
		}
		below, err := tx.Descendants([]int64{runs[0].RowID})
		if err != nil {
			return err
		}
		return o.calls(append(runs, below...))
	})
}

// MarkSent notes that a server holds some parts.
func (t Sync) MarkSent(ctx context.Context, server string, parts []Part) error {
	held := store.Pushed{}
	for _, p := range parts {
		held[p.part] = p.stamp
	}
	return t.db.Write(ctx, func(tx *store.Tx) error { return tx.SavePushed(server, held) })
}

// ForgetSent makes everything unsent, as for a server that has lost its data.
func (t Sync) ForgetSent(ctx context.Context, server string) error {
	return t.db.Write(ctx, func(tx *store.Tx) error { return tx.ForgetPushed(server) })
}

func storedRuns(tx *store.Tx, workspace string, keys []spend.RunKey) ([]*store.Run, error) {
	var ids []string
	wanted := map[spend.RunKey]bool{}
	for _, key := range keys {
		ids, wanted[key] = append(ids, key.ID), true
	}
	runs, err := tx.RunsNamed(workspace, ids)
	return slices.DeleteFunc(runs, func(run *store.Run) bool { return !wanted[run.RunKey] }), err
}

type outbox struct {
	tx     *store.Tx
	server string
	visit  func(Part) error
}

// calls puts each run before its calls, and its stamp after them, so that it is
// looked at again until they have all been sent.
func (o outbox) calls(runs []*store.Run) error {
	held, err := o.tx.PushedRuns(o.server, runs)
	if err != nil {
		return err
	}
	var changed []*store.Run
	var openings []Part
	for _, run := range runs {
		opening, err := partOf(run, store.RunPart, spend.Batch{Runs: []spend.Run{run.Run}})
		if err != nil {
			return err
		} else if !opening.among(held) {
			changed = append(changed, run)
			openings = append(openings, opening)
		}
	}
	if held, err = o.tx.PushedPages(o.server, changed); err != nil {
		return err
	}
	return o.tx.EachPackedCalls(changed, func(i int, packed store.PackedCalls) error {
		opening, closing := openings[i], openings[i]
		opening.stamp, closing.Lines = 0, nil
		if err := o.visit(opening); err != nil {
			return err
		}
		if err := packed.EachPage(func(page *store.Page) error { return o.page(changed[i], page, held) }); err != nil {
			return err
		}
		return o.visit(closing)
	})
}

func (o outbox) page(run *store.Run, page *store.Page, held store.Pushed) error {
	var batch spend.Batch
	var calls int64
	for _, call := range page.Calls {
		if call.Kind != spend.Remainder && !topup.Is(call) {
			batch.Sightings = slices.AppendSeq(batch.Sightings, call.Sightings)
			calls = calls + 1
		}
	}
	part, err := partOf(run, page.ID, batch)
	part.Calls = calls
	if err != nil || part.among(held) {
		return err
	}
	return o.visit(part)
}

// snapshots visits the sessions' own totals, from which a server derives what
// they hold beyond the calls. A stated cost that adds anything is an estimate.
func (o outbox) snapshots(runs []*store.Run) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *store.Run) bool {
		return !run.HiddenKnown && (run.Client != spend.ClaudeCode || run.Totals.Estimated == 0)
	})
	held, err := o.tx.PushedRuns(o.server, runs)
	snapshots, snapshotsErr := o.tx.SnapshotsByRun(store.RowIDs(runs))
	stated, statedErr := o.tx.StatedCosts(store.RowIDs(runs))
	if err := cmp.Or(err, snapshotsErr, statedErr); err != nil {
		return err
	}
	for _, run := range runs {
		part, err := partOf(run, store.SnapshotsPart, spend.Batch{Sightings: stated[run.RowID], Snapshots: snapshots[run.RunKey]})
		part.Snapshots = true
		if err == nil && !part.among(held) {
			err = o.visit(part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partOf packs some of a run.
func partOf(run *store.Run, id int64, batch spend.Batch) (Part, error) {
	lines, err := syncformat.Lines(batch)
	var stamp uint64
	for _, line := range lines {
		stamp += xxh3.Hash(line) // a sum, so that the order of rows is of no account
	}
	if id == store.RunPart { // its stamp stands for its pages too
		stamp += xxh3.HashString(strconv.FormatInt(run.Revision, 10))
	}
	return Part{Run: run.RunKey, Lines: lines, part: store.RunsPart{RunRowID: run.RowID, Part: id}, stamp: int64(stamp)}, err
}

// among reports whether a part has nothing that a server lacks.
func (p Part) among(held store.Pushed) bool { return p.Lines == nil || held[p.part] == p.stamp }

// retractions visits those that a server lacks. They count as the pages of no run.
func (o outbox) retractions() error {
	ids, err := o.tx.ImportPartIDs(meter.RetractionsImportID)
	if err != nil || len(ids) == 0 {
		return err
	}
	none := &store.Run{}
	held, err := o.tx.PushedPages(o.server, []*store.Run{none})
	if err != nil {
		return err
	}
	for _, id := range ids {
		if _, sent := held[store.RunsPart{Part: id}]; sent {
			continue
		}
		stored, err := o.tx.ImportPart(id)
		part, packErr := partOf(none, id, spend.Batch{Sightings: stored.Rows})
		if err := cmp.Or(err, packErr); err != nil {
			return err
		}
		if err := o.visit(part); err != nil {
			return err
		}
	}
	return nil
}

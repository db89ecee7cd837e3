package meter

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/rules/topup"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	identitySetting = "identity"
	probeSetting    = "probe"
)

// Identity names a workspace of this database among all others, whatever the
// address at which it is served.
func (m *Meter) Identity(ctx context.Context, workspace string) (string, error) {
	var id string
	read := func(tx *store.Tx) (err error) {
		id, err = tx.Setting(identitySetting)
		return err
	}
	err := m.db.Read(ctx, read)
	if err == nil && id == "" {
		err = m.db.Write(ctx, func(tx *store.Tx) error {
			if err := read(tx); err != nil || id != "" {
				return err
			}
			id = rand.Text()
			return tx.SetSetting(identitySetting, id)
		})
	}
	return id + "/" + workspace, err
}

// Probe stores a new random word, by which Inbox tells this database from a
// copy that has its identity, as after a restore or a migration.
func (m *Meter) Probe(ctx context.Context) (string, error) {
	word := rand.Text()
	return word, m.db.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(probeSetting, word) })
}

// Inbox describes a workspace to whoever would push to it.
func (m *Meter) Inbox(ctx context.Context, workspace string) (inbox Inbox, err error) {
	if inbox.Identity, err = m.Identity(ctx, workspace); err != nil {
		return inbox, err
	}
	err = m.db.Read(ctx, func(tx *store.Tx) (err error) {
		inbox.Probe, err = tx.Setting(probeSetting)
		return err
	})
	return inbox, err
}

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
func (m *Meter) Unsent(ctx context.Context, server string, session spend.RunKey, visit func(Part) error) error {
	return m.db.Read(ctx, func(tx *store.Tx) error {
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
func (m *Meter) MarkSent(ctx context.Context, server string, parts []Part) error {
	held := store.Pushed{}
	for _, p := range parts {
		held[p.part] = p.stamp
	}
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.SavePushed(server, held) })
}

// ForgetSent makes everything unsent, as for a server that has lost its data.
func (m *Meter) ForgetSent(ctx context.Context, server string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.ForgetPushed(server) })
}

// Provenance notes which runs came from another gasto, so that a push to that
// one does not send them back.
type Provenance struct {
	meter *Meter
	// The runs up to this row were here before, and may have calls of their own.
	before int64
}

// Provenance is for an import that is about to begin.
func (m *Meter) Provenance(ctx context.Context) (Provenance, error) {
	p := Provenance{meter: m}
	err := m.db.Read(ctx, func(tx *store.Tx) (err error) {
		p.before, err = tx.LastRunRowID()
		return err
	})
	return p, err
}

// Note notes that runs, with all that is recorded of them, came from a server.
func (p Provenance) Note(ctx context.Context, server string, keys []spend.RunKey) error {
	return p.meter.db.Write(ctx, func(tx *store.Tx) error {
		runs, err := storedRuns(tx, spend.DefaultWorkspace, keys)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return run.RowID <= p.before })
		held := store.Pushed{}
		o := outbox{tx, server, func(p Part) error {
			held[p.part] = p.stamp
			return nil
		}}
		return cmp.Or(o.calls(runs), o.snapshots(runs), tx.SavePushed(server, held))
	})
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

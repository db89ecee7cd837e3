package meter

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/gasto-dev/gasto/internal/store"
)

// lapsesAtOnce bounds the runs that one transaction closes.
const lapsesAtOnce = 500

// postings are one transaction's postings, by workspace.
type postings struct {
	meter *Meter
	tx    *store.Tx
	all   map[string]*posting
	// earlier are those of the transaction before, if nothing was written in between.
	earlier map[string]*posting
}

// postAll is post for changes to any workspaces.
func (m *Meter) postAll(ctx context.Context, change func(postings) error) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		if err := m.prepare(tx); err != nil {
			return err
		}
		ps := postings{meter: m, tx: tx, all: map[string]*posting{}}
		if err := change(ps); err != nil {
			return err
		}
		return ps.save()
	})
}

func (ps postings) save() error {
	for _, p := range ps.all {
		if err := p.save(); err != nil {
			return err
		}
	}
	return nil
}

func (ps postings) in(workspace string) *posting {
	if p := ps.all[workspace]; p != nil {
		return p
	}
	var l *ledger
	if earlier := ps.earlier[workspace]; earlier != nil {
		l = earlier.continued(ps.tx, ps.meter.now())
	} else {
		l = openLedger(ps.tx, workspace, ps.meter.now())
	}
	ps.all[workspace] = ps.meter.postingOn(l)
	return ps.all[workspace]
}

// bookHolds books the holds that are settled, and those of holders that are gone.
func (ps postings) bookHolds() error {
	holds, err := ps.tx.TakeHolds()
	for err == nil && len(holds) > 0 {
		workspace := holds[0].Workspace
		var own []*store.Hold
		holds = slices.DeleteFunc(holds, func(h *store.Hold) bool {
			if h.Workspace == workspace {
				own = append(own, h)
			}
			return h.Workspace == workspace
		})
		err = ps.in(workspace).bookHolds(own)
	}
	return err
}

// CatchUp does what is due, whichever process left it: it merges the backlog, books settled holds
// and those of dead processes, grants and expires credits, closes runs whose
// lease has ended, and tells of runs that have waited long. A reader calls it
// first. With nothing due it only reads.
func (m *Meter) CatchUp(ctx context.Context) error {
	for again := true; again; {
		var due bool
		err := m.db.Read(ctx, func(tx *store.Tx) error {
			dead, err := m.deadHolders(tx, false)
			due = dead != nil
			if err == nil && !due {
				due, err = tx.Due(m.now())
			}
			return err
		})
		if err != nil || !due {
			return err
		}
		if err := m.postAll(ctx, func(ps postings) (err error) {
			again, err = m.sweep(ps)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (m *Meter) sweep(ps postings) (more bool, err error) {
	dead, err := m.deadHolders(ps.tx, true)
	for _, id := range dead {
		err = errors.Join(err, ps.tx.DropHolder(id))
	}
	if err != nil {
		return false, err
	}
	if err := ps.bookHolds(); err != nil {
		return false, err
	}
	if err := ps.lapseUnconfirmed(m.now()); err != nil {
		return false, err
	}
	if err := ps.lapseBatches(); err != nil {
		return false, err
	}
	workspaces, err := ps.tx.CreditsDue(m.now())
	if err != nil {
		return false, err
	}
	for _, workspace := range workspaces {
		ps.in(workspace).advanceCredits()
	}
	runs, err := ps.tx.RunsDue(m.now(), lapsesAtOnce)
	for _, stored := range runs {
		p := ps.in(stored.Workspace)
		p.runs.keep([]*store.Run{stored})
		p.lapse(p.run(stored.RowID))
	}
	return len(runs) == lapsesAtOnce, err
}

// deadHolders returns the holders whose lease has ended. One on this machine is
// judged by its process instead: it may have slept with the machine, and after
// a crash its holds need not wait. On a shared database a lease ends only
// under this process's eyes.
func (m *Meter) deadHolders(tx *store.Tx, writing bool) (dead []int64, err error) {
	holders, err := tx.Holders()
	silent := m.silences.look(holders, m.now(), writing)
	for _, h := range holders {
		local := h.Machine == machine()
		gone := local && !running(h)
		switch {
		case m.db.Shared():
			gone = gone || silent[h.ID]
		case local:
			gone = gone || h.LeaseUntil.Add(localGrace) < m.now()
		default:
			gone = h.LeaseUntil < m.now()
		}
		if gone {
			dead = append(dead, h.ID)
		}
	}
	return dead, err
}

// machine names the space in which a process id means one process.
var machine = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // a container's, on Linux
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return name + " " + namespace + " " + string(boot)
})

func running(h store.Holder) bool {
	process, err := os.FindProcess(int(h.Process))
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return runtime.GOOS == "windows" || !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

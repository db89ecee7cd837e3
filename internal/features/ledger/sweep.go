package ledger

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
func (l *Ledger) CatchUp(ctx context.Context) error {
	for again := true; again; {
		var due bool
		err := l.db.Read(ctx, func(tx *store.Tx) error {
			dead, err := l.deadHolders(tx, false)
			due = dead != nil
			if err == nil && !due {
				due, err = tx.Due(l.meter.Now())
			}
			return err
		})
		if err != nil || !due {
			return err
		}
		if err := l.postAll(ctx, func(ps postings) (err error) {
			again, err = l.sweep(ps)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) sweep(ps postings) (more bool, err error) {
	dead, err := l.deadHolders(ps.tx, true)
	for _, id := range dead {
		err = errors.Join(err, ps.tx.DropHolder(id))
	}
	if err != nil {
		return false, err
	}
	if err := ps.bookHolds(); err != nil {
		return false, err
	}
	if err := ps.lapseUnconfirmed(l.meter.Now()); err != nil {
		return false, err
	}
	if err := ps.lapseBatches(); err != nil {
		return false, err
	}
	workspaces, err := ps.tx.CreditsDue(l.meter.Now())
	if err != nil {
		return false, err
	}
	for _, workspace := range workspaces {
		ps.in(workspace).advanceCredits()
	}
	runs, err := ps.tx.RunsDue(l.meter.Now(), lapsesAtOnce)
	for _, stored := range runs {
		p := ps.in(stored.Workspace)
		p.Runs.Keep([]*store.Run{stored})
		p.lapse(p.Run(stored.RowID))
	}
	return len(runs) == lapsesAtOnce, err
}

// deadHolders returns the holders whose lease has ended. One on this machine is
// judged by its process instead: it may have slept with the machine, and after
// a crash its holds need not wait. On a shared database a lease ends only
// under this process's eyes.
func (l *Ledger) deadHolders(tx *store.Tx, writing bool) (dead []int64, err error) {
	holders, err := tx.Holders()
	silent := l.silences.look(holders, l.meter.Now(), writing)
	for _, h := range holders {
		local := h.Machine == machine()
		gone := local && !running(h)
		switch {
		case l.db.Shared():
			gone = gone || silent[h.ID]
		case local:
			gone = gone || h.LeaseUntil.Add(localGrace) < l.meter.Now()
		default:
			gone = h.LeaseUntil < l.meter.Now()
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

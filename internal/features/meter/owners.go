package meter

import (
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// An agent's key reads and steers only the runs that it owns. It may add spend
// and children to a few more.

// mayTouch reports whether a key may add to a run: its own, one that an admin
// started, or one that has only been named as a parent.
func (l *ledger) mayTouch(key *access.Key, run *store.Run) bool {
	if key.Role != access.Agent {
		return true
	}
	control := l.control(run)
	if run.Managed && run.Client == "" && control.Owner == "" {
		return true
	}
	holder := control.KeyName(run)
	return holder == key.Name || holder == "" && onlyNamed(run)
}

// owns reports whether a key may read and steer a run. One that has only been
// named belongs to the key whose runs lie below it.
func (l *ledger) owns(key *access.Key, run *store.Run) bool {
	if key.Role != access.Agent {
		return true
	}
	if holder := l.control(run).KeyName(run); holder != "" || !onlyNamed(run) {
		return holder == key.Name
	}
	return !slices.ContainsFunc(l.below(run), func(child *store.Run) bool {
		holder := l.control(child).KeyName(child)
		return holder != key.Name && (holder != "" || !onlyNamed(child))
	})
}

func onlyNamed(run *store.Run) bool {
	return run.Client == "" && !run.Managed && run.Totals == spend.Totals{}
}

// takeCharge says whether a key may put a run in a state. A queued run of an
// admin's becomes the run of the agent's key that starts it.
func (l *ledger) takeCharge(key *access.Key, run *store.Run, state spend.State) error {
	switch {
	case l.owns(key, run):
	case run.State == spend.Queued && state == spend.Running:
		l.edit(run).Owner = key.Name
	default:
		return wrong(ErrConflict, "run %q is not this key's, and only an admin's key can change its state; to hand a run to an agent, start it as queued", run.ID)
	}
	return nil
}

// onOwnRun is onRun for a change that adds no spend, and so is its owner's alone.
func (m *Meter) onOwnRun(ctx context.Context, key *access.Key, id string, standing *Standing, change func(*posting, *store.Run) error) error {
	return m.onRun(ctx, key, id, standing, func(p *posting, run *store.Run) error {
		if !p.owns(key, run) {
			return wrong(ErrNotFound, "this key started no run %q; it can only report calls and tools on another's", id)
		}
		return change(p, run)
	})
}

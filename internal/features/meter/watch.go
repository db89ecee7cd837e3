package meter

import (
	"sync"

	"github.com/gasto-dev/gasto/internal/spend"
)

// CallChange is what a commit did to a call. Before is nil for a new call, and After is nil
// for a removed one. A call that was merely seen again has the same totals in both.
type CallChange struct {
	Workspace     string
	Before, After *spend.Call
	// BeforeRun and AfterRun are the labels of their runs.
	BeforeRun, AfterRun *spend.Labels
}

// watchers is safe for concurrent use.
type watchers struct {
	mutex sync.RWMutex
	all   []func([]CallChange)
}

// Watch registers a function that is given every change that this process records, except
// a repricing. It is called once the change is on disk, in the order of the commits, and
// before the sender is answered. Writes wait for watch, so it must be quick, must not
// write, and must not modify the calls.
func (m *Meter) Watch(watch func([]CallChange)) {
	m.watchers.mutex.Lock()
	defer m.watchers.mutex.Unlock()
	m.watchers.all = append(m.watchers.all, watch)
}

// notifier has what one posting needs to notify the watchers.
type notifier struct {
	watchers []func([]CallChange)
	before   map[*spend.Call]*spend.Call
}

func (w *watchers) newNotifier() notifier {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	return notifier{watchers: w.all, before: map[*spend.Call]*spend.Call{}}
}

// noteBefore keeps a stored call as it is, before it changes.
func (n *notifier) noteBefore(call *spend.Call) {
	if len(n.watchers) > 0 {
		n.before[call] = new(*call)
	}
}

// notifyOnCommit gives the changed calls to the watchers, once the transaction commits.
func (p *Posting) notifyOnCommit() {
	if len(p.watchers) == 0 || len(p.changed) == 0 {
		return
	}
	changes := make([]CallChange, 0, len(p.changed))
	for _, call := range p.changed {
		change := CallChange{Workspace: p.Workspace, Before: p.before[call]}
		if !call.Removed() {
			change.After = call
			change.AfterRun = p.labelsOfRun(call)
		}
		if change.Before != nil {
			change.BeforeRun = p.labelsOfRun(change.Before)
		}
		if change.Before != nil || change.After != nil {
			changes = append(changes, change)
		}
	}
	clear(p.before)
	p.Tx.OnCommit(func() {
		for _, watch := range p.watchers {
			watch(changes)
		}
	})
}

func (p *Posting) labelsOfRun(call *spend.Call) *spend.Labels {
	run, err := p.Runs.GetOrCreate(call.Run)
	if err != nil {
		p.NoteError(err)
		return &spend.Labels{}
	}
	return new(run.Labels)
}

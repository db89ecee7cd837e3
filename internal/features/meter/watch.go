package meter

import (
	"sync"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Change is what a commit did to a line of the bill. Before is nil for a new
// line, and After for one that is gone. A call that was merely seen again has
// the same totals in both.
type Change struct {
	Workspace     string
	Before, After *spend.Call
	// BeforeRun and AfterRun are the labels of their runs.
	BeforeRun, AfterRun *spend.Labels
}

// watchers is safe for concurrent use.
type watchers struct {
	mutex sync.RWMutex
	all   []func([]Change)
}

// Watch has every change that this process records told to watch: once it is on
// disk, in the order of the commits, and before its sender hears of it. A
// repricing is not told. Writes wait for watch, so it must be quick, must not
// write, and must leave the calls as they are.
func (m *Meter) Watch(watch func([]Change)) {
	m.watchers.mutex.Lock()
	defer m.watchers.mutex.Unlock()
	m.watchers.all = append(m.watchers.all, watch)
}

// audience is the watchers of one posting.
type audience struct {
	watchers []func([]Change)
	before   map[*spend.Call]*spend.Call
}

func (w *watchers) audience() audience {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	return audience{watchers: w.all, before: map[*spend.Call]*spend.Call{}}
}

// noteBefore keeps a stored call as it is, before it changes.
func (a *audience) noteBefore(call *spend.Call) {
	if len(a.watchers) > 0 {
		a.before[call] = new(*call)
	}
}

// announce tells the watchers of the changed calls, if they come to be committed.
func (p *Posting) announce() {
	if len(p.watchers) == 0 || len(p.changed) == 0 {
		return
	}
	changes := make([]Change, 0, len(p.changed))
	for _, call := range p.changed {
		change := Change{Workspace: p.Workspace, Before: p.before[call]}
		if call.Source != 0 {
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
		p.Note(err)
		return &spend.Labels{}
	}
	return new(run.Labels)
}

package export

import (
	"context"
	"fmt"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxQueued limits the queue of changes, which take about a kilobyte each.
const maxQueued = 50_000

// feed queues the meter's changes and passes them to the sinks later, since the meter's
// writes block while its watchers run. It fills in each call's labels from its run.
type feed struct {
	sinks []func(meter.CallChange)

	mutex   sync.Mutex
	queue   []meter.CallChange
	dropped int64

	draining sync.Mutex
}

func (f *feed) enqueue(changes []meter.CallChange) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, change := range changes {
		switch {
		case !affectsMetrics(change):
		case len(f.queue) < maxQueued:
			f.queue = append(f.queue, change)
		default:
			f.dropped++
		}
	}
}

// drain passes on all the changes that were committed before it was called.
func (f *feed) drain() {
	f.draining.Lock()
	defer f.draining.Unlock()
	f.mutex.Lock()
	changes := f.queue
	f.queue = nil
	f.mutex.Unlock()

	for _, change := range changes {
		change.Before = withRunLabels(change.Before, change.BeforeRun)
		change.After = withRunLabels(change.After, change.AfterRun)
		for _, sink := range f.sinks {
			sink(change)
		}
	}
}

// withRunLabels fills in a call's missing labels from its run. It changes a copy,
// since the call belongs to the meter.
func withRunLabels(call *spend.Call, run *spend.Labels) *spend.Call {
	if call == nil {
		return nil
	}
	labels := call.Labels.Or(*run)
	if labels == call.Labels {
		return call
	}
	labelled := *call
	labelled.Labels = labels
	return &labelled
}

// run is the periodic job. It drains the queue, and returns an error if changes were dropped.
func (f *feed) run(context.Context) error {
	f.drain()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	dropped := f.dropped
	f.dropped = 0
	if dropped > 0 {
		return fmt.Errorf("%d calls came too fast to be included in the duration metrics and the EMF lines; "+
			"the bill itself is complete", dropped)
	}
	return nil
}

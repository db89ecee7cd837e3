package export

import (
	"context"
	"fmt"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxQueued bounds the changes that wait, at about a kilobyte each.
const maxQueued = 50_000

// feed takes changes from the meter, whose writes wait for it, and hands them on
// later, with their runs' labels where the calls lack their own.
type feed struct {
	sinks []func(meter.Change)

	mutex   sync.Mutex
	queue   []meter.Change
	dropped int64

	draining sync.Mutex
}

func (f *feed) watch(changes []meter.Change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, change := range changes {
		switch {
		case !matters(change):
		case len(f.queue) < maxQueued:
			f.queue = append(f.queue, change)
		default:
			f.dropped++
		}
	}
}

// drain hands on all that was committed before it was called.
func (f *feed) drain() {
	f.draining.Lock()
	defer f.draining.Unlock()
	f.mutex.Lock()
	changes := f.queue
	f.queue = nil
	f.mutex.Unlock()

	for _, change := range changes {
		change.Before, change.After = within(change.Before, change.BeforeRun), within(change.After, change.AfterRun)
		for _, sink := range f.sinks {
			sink(change)
		}
	}
}

// within returns a call with its run's labels. It copies one that lacks some, as
// the meter's own must stay as it is.
func within(call *spend.Call, run *spend.Labels) *spend.Call {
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

// run is drain for a job, which also tells of what was lost.
func (f *feed) run(context.Context) error {
	f.drain()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	dropped := f.dropped
	f.dropped = 0
	if dropped > 0 {
		return fmt.Errorf("%d calls came too fast for the durations and the EMF lines; the bill itself is whole", dropped)
	}
	return nil
}

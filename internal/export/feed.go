package export

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gasto-dev/gasto/internal/meter"
	"github.com/gasto-dev/gasto/internal/report"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxQueued bounds the changes that wait, at about a kilobyte each.
const maxQueued = 50_000

// feed takes changes from the meter, whose writes wait for it, and hands them on
// later, with their runs' labels where the calls lack their own.
type feed struct {
	reader *report.Reader
	sinks  []func(meter.Change)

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

// drain hands on all that was committed before it was called. If it fails to,
// the changes stay queued.
func (f *feed) drain(ctx context.Context) error {
	f.draining.Lock()
	defer f.draining.Unlock()
	f.mutex.Lock()
	changes := slices.Clone(f.queue)
	f.mutex.Unlock()
	labels, err := f.runLabels(ctx, changes)
	if err != nil {
		return err
	}
	f.mutex.Lock()
	f.queue = slices.Delete(f.queue, 0, len(changes))
	f.mutex.Unlock()

	for _, change := range changes {
		for _, state := range [...]**spend.Call{&change.Before, &change.After} {
			if *state != nil {
				call := **state // the meter's own must stay as it is
				call.Labels, *state = call.Labels.Or(labels[change.Workspace][call.Run]), &call
			}
		}
		for _, sink := range f.sinks {
			sink(change)
		}
	}
	return nil
}

func (f *feed) runLabels(ctx context.Context, changes []meter.Change) (map[string]map[spend.RunKey]spend.Labels, error) {
	ids := map[string][]string{}
	for _, change := range changes {
		for _, call := range [...]*spend.Call{change.Before, change.After} {
			// The gateway gives a call that names no run one of its own, with its own labels.
			if call != nil && (call.Sources() != spend.Gateway || call.Run.ID != call.Key) {
				ids[change.Workspace] = append(ids[change.Workspace], call.Run.ID)
			}
		}
	}
	labels := map[string]map[spend.RunKey]spend.Labels{}
	for workspace, ids := range ids {
		var err error
		slices.Sort(ids)
		if labels[workspace], err = f.reader.RunLabels(ctx, workspace, slices.Compact(ids)); err != nil {
			return nil, err
		}
	}
	return labels, nil
}

// run is drain for a job, which also tells of what was lost.
func (f *feed) run(ctx context.Context) error {
	if err := f.drain(ctx); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	dropped := f.dropped
	if f.dropped = 0; dropped > 0 {
		return fmt.Errorf("%d calls came too fast for the durations and the EMF lines; the bill itself is whole", dropped)
	}
	return nil
}

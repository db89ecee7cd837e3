package meter

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestWatchedChangesAddUpToTheBill(t *testing.T) {
	m := newTestMeter(t)
	var watched spend.Totals
	m.Watch(func(changes []CallChange) {
		for _, change := range changes {
			if change.Before != nil {
				watched.Add(change.Before.Totals().Negated())
			}
			if change.After != nil {
				watched.Add(change.After.Totals())
			}
		}
	})

	for _, step := range []struct {
		source                        spend.Source
		request                       string
		output, wantCalls, wantOutput int64
	}{
		{spend.Telemetry, "req_1", 10, 1, 10},
		{spend.Telemetry, "req_1", 10, 1, 10},
		{spend.Logs, "req_1", 30, 1, 30},
		{spend.Logs, "req_2", 5, 2, 35},
	} {
		s := &spend.Sighting{
			Source: step.source, Key: step.request, RequestID: step.request, At: 1_800_000_000_000,
			Run: spend.RunKey{ID: "run"}, Usage: spend.Usage{Output: step.output},
		}
		if _, err := m.Record(t.Context(), spend.DefaultWorkspace, spend.Batch{Sightings: []*spend.Sighting{s}}); err != nil {
			t.Fatal(err)
		}
		if watched.Calls != step.wantCalls || watched.Usage.Output != step.wantOutput {
			t.Errorf("after %+v the watcher has %+v", step, watched)
		}
	}
}

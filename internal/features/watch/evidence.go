package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// clockSlack lets a sender's clock run a little fast. Spend dated later than that is ignored
// until its time comes, so that one wrong clock cannot make today's spend look old.
const clockSlack = 24 * time.Hour

// evidence is the input of the alert rules for one workspace.
type evidence struct {
	alert.History
	// exports has each client's telemetry and logged spend, to detect telemetry that has stopped.
	exports []*alert.TelemetryTracker
}

// loadEvidence returns nil for a workspace that has no baseline.
func (w Watcher) loadEvidence(ctx context.Context, workspace string) (*evidence, error) {
	return store.ReadValue(ctx, w.db, func(tx *store.Tx) (*evidence, error) {
		state, err := tx.Watches().Get(workspace)
		if err != nil || state.Baseline == "" {
			return nil, err
		}
		e := &evidence{History: alert.History{From: state.Checked}}
		if err := json.Unmarshal([]byte(state.Baseline), &e.Baseline); err != nil {
			return nil, err
		}
		fired, err := tx.Alerts().List(workspace, true)
		if err != nil {
			return nil, err
		}
		for _, a := range fired {
			e.Fired = append(e.Fired, a.Alert)
		}
		if err := e.sumDays(tx, workspace, alert.HistoryLength, now()); err != nil {
			return nil, err
		}
		return e, e.loadLastSeen(tx, workspace)
	})
}

// sumDays sums spend by day and by client, over the span that ends with the latest day of spend.
func (e *evidence) sumDays(tx *store.Tx, workspace string, span time.Duration, now spend.Instant) error {
	latest, err := tx.Rollups().LatestQuarter(workspace, now.Add(clockSlack))
	if err != nil || latest == 0 {
		return err
	}
	exports := map[string]*alert.TelemetryTracker{}
	end := latest.Truncate(alert.DayLength).Add(alert.DayLength)
	day := spend.Instant(-1)
	q := report.Query{Workspace: workspace, Since: end.Add(-span), Until: latest.Add(store.Quarter)}
	return report.NewView(tx, q).Scan(nil, func(l *report.Line) {
		if start := l.Quarter.Truncate(alert.DayLength); start != day {
			day = start
			e.Days = append(e.Days, alert.Day{})
		}
		labels := l.Labels.Or(*l.RunLabels())
		e.Days[len(e.Days)-1].Add(l.Quarter, &labels, l.Totals.Cost)
		client := labels[spend.Client]
		if exports[client] == nil {
			exports[client] = &alert.TelemetryTracker{Client: client}
			e.exports = append(e.exports, exports[client])
		}
		if l.Totals.Calls > 0 { // hidden spend has no calls, so telemetry has not missed it
			exports[client].Add(l.Quarter, l.Sources, l.Totals.Cost)
		}
	})
}

// loadLastSeen sets when each client's telemetry last reached the server.
func (e *evidence) loadLastSeen(tx *store.Tx, workspace string) error {
	stored, err := tx.LastSeen().List()
	lastSeen := map[string]spend.Instant{}
	for _, a := range stored {
		if a.Workspace == workspace && (a.Signal == store.Logs || a.Signal == store.Traces) {
			lastSeen[a.Client] = max(lastSeen[a.Client], a.Last)
		}
	}
	for _, export := range e.exports {
		export.Arrived = lastSeen[export.Client]
	}
	slices.SortFunc(e.exports, func(a, b *alert.TelemetryTracker) int { return cmp.Compare(a.Client, b.Client) })
	return err
}

// EnsureBaseline stores the latest day of spend as a workspace's baseline. It does
// nothing if the workspace already has a baseline, or has no spend.
func (w Watcher) EnsureBaseline(ctx context.Context, workspace string) error {
	at := now()
	var e evidence
	err := w.db.Read(ctx, func(tx *store.Tx) error {
		if state, err := tx.Watches().Get(workspace); err != nil || state.Baseline != "" {
			return err
		}
		return e.sumDays(tx, workspace, alert.DayLength, at)
	})
	if err != nil || len(e.Days) == 0 {
		return err
	}

	// The baseline ends with its last quarter of an hour, or now if that quarter is not over.
	day := e.Days[0]
	if day.Last == at.Truncate(store.Quarter) {
		day.Last = at
	} else {
		day.Last = day.Last.Add(store.Quarter)
	}
	// A larger amount could not be decoded again.
	day.Cost = min(day.Cost, spend.MaxMoney)
	for topic, cost := range day.Topics {
		day.Topics[topic] = min(cost, spend.MaxMoney)
	}
	baseline, err := json.Marshal(day)
	if err != nil {
		return err
	}
	// StartWatch keeps a baseline that another process has stored in the meantime.
	return w.db.Write(ctx, func(tx *store.Tx) error {
		return tx.Watches().Start(workspace, store.Watch{Baseline: string(baseline), Checked: day.Start})
	})
}

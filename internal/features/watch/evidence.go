package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// clockSlack lets a sender's clock run a little fast. Spend from further on
// waits for its time, so that one wrong clock cannot make the present look old.
const clockSlack = 24 * time.Hour

// Evidence is what the rules of alerts judge a workspace by.
type Evidence struct {
	alert.Case
	// Exports has one for each client.
	Exports []*alert.Export
}

// Writes returns a number that changes as calls are stored. It costs next to nothing.
func (w Watcher) Writes(ctx context.Context) (int64, error) {
	return store.ReadValue(ctx, w.db, (*store.Tx).LastPageID)
}

// FirstBaseline returns the last day with spend of a workspace that has no
// baseline yet. For one that has, or that has no spend, it returns nil.
func (w Watcher) FirstBaseline(ctx context.Context, workspace string, now spend.Instant) (day *alert.Day, err error) {
	err = w.db.Read(ctx, func(tx *store.Tx) error {
		if watch, err := tx.Watch(workspace); err != nil || watch.Baseline != "" {
			return err
		}
		var e Evidence
		err := e.read(tx, workspace, alert.DayLength, now)
		if len(e.Days) > 0 {
			// The rest of a quarter that is still under way is not part of the import.
			day = &e.Days[0]
			day.Last = day.Last.Add(store.Quarter)
			if now.Truncate(store.Quarter).Add(store.Quarter) == day.Last {
				day.Last = now
			}
		}
		return err
	})
	return day, err
}

// JudgingIsBehind reports whether a workspace has spend on a later day than any
// that was judged. It costs next to nothing.
func (w Watcher) JudgingIsBehind(ctx context.Context, workspace string, now spend.Instant) (behind bool, err error) {
	err = w.db.Read(ctx, func(tx *store.Tx) error {
		watch, err := tx.Watch(workspace)
		if err != nil {
			return err
		}
		latest, err := tx.LatestQuarter(workspace, now.Add(clockSlack))
		behind = latest.Truncate(alert.DayLength) > watch.Judged
		return err
	})
	return behind, err
}

// Evidence returns what a workspace is judged by, or nil if it has no baseline.
func (w Watcher) Evidence(ctx context.Context, workspace string, now spend.Instant) (e *Evidence, err error) {
	err = w.db.Read(ctx, func(tx *store.Tx) error {
		watch, err := tx.Watch(workspace)
		if err != nil || watch.Baseline == "" {
			return err
		}
		e = &Evidence{Case: alert.Case{From: watch.Judged}}
		if err := json.Unmarshal([]byte(watch.Baseline), &e.Baseline); err != nil {
			return err
		}
		fired, err := tx.Alerts(workspace, true)
		if err != nil {
			return err
		}
		for _, a := range fired {
			e.Fired = append(e.Fired, a.Alert)
		}
		if err := e.read(tx, workspace, alert.Span, now); err != nil {
			return err
		}
		return e.noteArrivals(tx, workspace)
	})
	return e, err
}

// read sums the span that ends with the latest day of spend.
func (e *Evidence) read(tx *store.Tx, workspace string, span time.Duration, now spend.Instant) error {
	latest, err := tx.LatestQuarter(workspace, now.Add(clockSlack))
	if err != nil || latest == 0 {
		return err
	}
	exports := map[string]*alert.Export{}
	end := latest.Truncate(alert.DayLength).Add(alert.DayLength)
	day := spend.Instant(-1)
	return report.NewView(tx, report.Query{Workspace: workspace, Since: end.Add(-span), Until: latest.Add(store.Quarter)}).Scan(nil, func(l *report.Line) {
		if start := l.Quarter.Truncate(alert.DayLength); start != day {
			day = start
			e.Days = append(e.Days, alert.Day{})
		}
		labels := l.Labels.Or(*l.RunLabels())
		e.Days[len(e.Days)-1].Add(l.Quarter, &labels, l.Totals.Cost)
		client := labels[spend.Client]
		if exports[client] == nil {
			exports[client] = &alert.Export{Client: client}
			e.Exports = append(e.Exports, exports[client])
		}
		if l.Totals.Calls > 0 { // a remainder is no call that telemetry should have brought
			exports[client].Add(l.Quarter, l.Sources, l.Totals.Cost)
		}
	})
}

func (e *Evidence) noteArrivals(tx *store.Tx, workspace string) error {
	arrivals, err := tx.Arrivals()
	arrived := map[string]spend.Instant{}
	for _, a := range arrivals {
		if a.Workspace == workspace && (a.Signal == store.Logs || a.Signal == store.Traces) {
			arrived[a.Client] = max(arrived[a.Client], a.Last)
		}
	}
	for _, export := range e.Exports {
		export.Arrived = arrived[export.Client]
	}
	slices.SortFunc(e.Exports, func(a, b *alert.Export) int { return cmp.Compare(a.Client, b.Client) })
	return err
}

// SetBaseline stores the last day of a workspace's first import. A workspace
// that has a baseline keeps it.
func (w Watcher) SetBaseline(ctx context.Context, workspace string, day alert.Day) error {
	// No greater amount could be read again.
	day.Cost, day.Topics = min(day.Cost, spend.MaxMoney), maps.Clone(day.Topics)
	for topic, cost := range day.Topics {
		day.Topics[topic] = min(cost, spend.MaxMoney)
	}
	baseline, err := json.Marshal(day)
	if err != nil {
		return err
	}
	return w.db.Write(ctx, func(tx *store.Tx) error {
		return tx.StartWatch(workspace, store.Watch{Baseline: string(baseline), Judged: day.Start})
	})
}

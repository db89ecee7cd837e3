// Package watch keeps an eye on spend: it puts what the reports know before the
// rules of alerts, fires what they call for, and takes alerts to webhooks.
package watch

import (
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Watcher judges workspaces. It keeps nothing in memory, so any number may share
// a database, and it reads gasto.toml anew each time.
type Watcher struct {
	db      *store.DB
	reports *report.Reader
	explain *explain.Explainer
	home    config.Home
}

// New returns the watcher of a database.
func New(db *store.DB, reports *report.Reader, explainer *explain.Explainer, home config.Home) Watcher {
	return Watcher{db, reports, explainer, home}
}

func now() spend.Instant { return spend.InstantOf(time.Now()) }

// Begin takes the spend so far as a workspace's baseline, unless it has one.
func (w Watcher) Begin(ctx context.Context, workspace string) error {
	day, err := w.FirstBaseline(ctx, workspace, now())
	if err != nil || day == nil {
		return err
	}
	return w.SetBaseline(ctx, workspace, *day)
}

// Glance is Judge for a command that is in a hurry: it judges only when spend
// has reached a new day.
func (w Watcher) Glance(ctx context.Context, workspace string) error {
	behind, err := w.JudgingIsBehind(ctx, workspace, now())
	if err == nil && behind {
		_, err = w.Judge(ctx, workspace)
	}
	return err
}

// Judge fires the alerts that a workspace's spend calls for, and returns those
// that are fresh. The first spend that it meets is the baseline.
func (w Watcher) Judge(ctx context.Context, workspace string) (fresh []spend.Alert, err error) {
	evidence, err := w.Evidence(ctx, workspace, now())
	if err != nil {
		return nil, err
	}
	if evidence == nil || len(evidence.Days) == 0 {
		return nil, w.Begin(ctx, workspace)
	}
	if evidence.Least, err = w.least(); err != nil {
		return nil, err
	}

	latest := evidence.Days[len(evidence.Days)-1]
	alerts, err := w.warnings(ctx, workspace, &evidence.Case)
	if err != nil {
		return nil, err
	}
	alerts = append(alerts, alert.Judge(evidence.Case)...)
	for _, export := range evidence.Exports {
		alerts = append(alerts, export.Quiet(&evidence.Case, now())...)
	}
	fixes, err := w.Fixes(ctx, workspace, now(), false)
	if err != nil {
		return nil, err
	}
	for _, fix := range fixes.Fixes {
		alerts = append(alerts, fix.Effect.Alert(evidence.Fired)...)
	}

	alerts = slices.DeleteFunc(alerts, func(a spend.Alert) bool { return evidence.HasFired(a.Key) })
	if len(alerts) == 0 && latest.Start <= evidence.From {
		return nil, nil
	}
	return w.RecordJudgement(ctx, workspace, latest.Start, alerts)
}

// Outlook returns a workspace's alerts, and the climbs that are too old to fire one.
func (w Watcher) Outlook(ctx context.Context, workspace string, dismissedToo bool) (Alerts, error) {
	all, err := w.Alerts(ctx, workspace, dismissedToo)
	if err != nil {
		return all, err
	}
	evidence, err := w.Evidence(ctx, workspace, now())
	if err != nil || evidence == nil {
		return all, err
	}
	// Judge reports a fault in the settings, and what has fired can still be told.
	evidence.Least, _ = w.least()
	for _, climb := range alert.Unfired(evidence.Case) {
		all.Climbing = append(all.Climbing, Climb{Summary: climb.Summary, Cure: climb.Cure, Cost: climb.Cost})
	}
	return all, nil
}

// least returns the smallest sum that is worth an alert, and the default with an error.
func (w Watcher) least() (spend.Money, error) {
	settings, err := config.Load(w.home)
	if err != nil || settings.Alerts.Least == nil {
		return alert.DefaultLeast, err
	}
	return *settings.Alerts.Least, nil
}

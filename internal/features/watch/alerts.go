package watch

import (
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Alerts is a workspace's alerts, the last to be raised first.
type Alerts struct {
	Alerts []Alert `json:"alerts"`
	// Climbing has no alerts: it is neither sent to webhooks nor dismissed.
	Climbing []Climb `json:"climbing,omitempty"`
}

// Climb is a share of the bill that is climbing now, and was at the first import.
type Climb struct {
	Summary string      `json:"summary"`
	Cure    string      `json:"cure"`
	Cost    spend.Money `json:"usd"`
}

// Alert is an alert in the form that gasto publishes.
type Alert struct {
	ID        string      `json:"id"`
	Key       string      `json:"key"`
	Kind      string      `json:"kind"`
	At        time.Time   `json:"at"`
	Summary   string      `json:"summary"`
	Cure      string      `json:"cure"`
	Cost      spend.Money `json:"usd,omitempty"`
	Raised    time.Time   `json:"raised_at"`
	Dismissed *time.Time  `json:"dismissed_at"`
	// Undelivered says why a webhook has not had it.
	Undelivered string `json:"webhook_failure,omitempty"`
}

// Alerts returns a workspace's open alerts, or all of them.
func (w Watcher) Alerts(ctx context.Context, workspace string, dismissedToo bool) (Alerts, error) {
	all := Alerts{Alerts: []Alert{}}
	err := w.db.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.Alerts(workspace, dismissedToo)
		if err != nil || stored == nil {
			return err
		}
		failures, err := tx.DeliveryFailures(workspace)
		for _, a := range stored {
			all.Alerts = append(all.Alerts, Alert{
				a.ID(), a.Key, a.Kind, a.At.Time(), a.Summary, a.Cure, a.Cost, a.Raised.Time(), a.Dismissed.TimeOrNil(), failures[a.Key],
			})
		}
		return err
	})
	return all, err
}

// Find returns the alert that has an id.
func (all Alerts) Find(id string) (Alert, error) {
	i := slices.IndexFunc(all.Alerts, func(a Alert) bool { return a.ID == id })
	if i < 0 {
		return Alert{}, fault.NotFound("no alert has the id %.40q; `gasto alerts` lists them", id)
	}
	return all.Alerts[i], nil
}

// RaiseAlert fires an alert, unless its key ever has in this workspace.
func (w Watcher) RaiseAlert(ctx context.Context, workspace string, a spend.Alert) (fresh bool, err error) {
	err = w.db.Write(ctx, func(tx *store.Tx) (err error) {
		fresh, err = tx.RaiseAlert(workspace, a)
		return err
	})
	return fresh && err == nil, err
}

// RecordJudgement fires the alerts that the days up to one called for, and
// returns those that had not fired before.
func (w Watcher) RecordJudgement(ctx context.Context, workspace string, day spend.Instant, alerts []spend.Alert) (fresh []spend.Alert, err error) {
	err = w.db.Write(ctx, func(tx *store.Tx) error {
		for _, a := range alerts {
			if isFresh, err := tx.RaiseAlert(workspace, a); err != nil {
				return err
			} else if isFresh {
				fresh = append(fresh, a)
			}
		}
		return tx.AdvanceWatch(workspace, day)
	})
	return fresh, err
}

// DismissAlerts closes alerts, which then no longer show or go to a webhook.
func (w Watcher) DismissAlerts(ctx context.Context, workspace string, keys ...string) error {
	now := spend.InstantOf(time.Now())
	return w.db.Write(ctx, func(tx *store.Tx) error {
		for _, key := range keys {
			if err := tx.DismissAlert(workspace, key, now); err != nil {
				return err
			}
		}
		return nil
	})
}

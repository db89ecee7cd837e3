package meter

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// RaiseAlert fires an alert, unless its key ever has in this workspace.
func (m *Meter) RaiseAlert(ctx context.Context, workspace string, a spend.Alert) (fresh bool, err error) {
	err = m.db.Write(ctx, func(tx *store.Tx) (err error) {
		fresh, err = tx.RaiseAlert(workspace, a)
		return err
	})
	return fresh && err == nil, err
}

// SetBaseline stores the last day of a workspace's first import. A workspace
// that has a baseline keeps it.
func (m *Meter) SetBaseline(ctx context.Context, workspace string, day alert.Day) error {
	// No greater amount could be read again.
	day.Cost, day.Topics = min(day.Cost, spend.MaxMoney), maps.Clone(day.Topics)
	for topic, cost := range day.Topics {
		day.Topics[topic] = min(cost, spend.MaxMoney)
	}
	baseline, err := json.Marshal(day)
	if err != nil {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error {
		return tx.StartWatch(workspace, store.Watch{Baseline: string(baseline), Judged: day.Start})
	})
}

// RecordJudgement fires the alerts that the days up to one called for, and
// returns those that had not fired before.
func (m *Meter) RecordJudgement(ctx context.Context, workspace string, day spend.Instant, alerts []spend.Alert) (fresh []spend.Alert, err error) {
	err = m.db.Write(ctx, func(tx *store.Tx) error {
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
func (m *Meter) DismissAlerts(ctx context.Context, workspace string, keys ...string) error {
	now := spend.InstantOf(time.Now())
	return m.db.Write(ctx, func(tx *store.Tx) error {
		for _, key := range keys {
			if err := tx.DismissAlert(workspace, key, now); err != nil {
				return err
			}
		}
		return nil
	})
}

// WatchFix notes that a fix was applied at a time.
func (m *Meter) WatchFix(ctx context.Context, workspace, kind string, at time.Time) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.SaveFix(workspace, kind, spend.InstantOf(at)) })
}

// ForgetFix notes that a fix was undone.
func (m *Meter) ForgetFix(ctx context.Context, workspace, kind string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteFix(workspace, kind) })
}

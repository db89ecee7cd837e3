package report

import (
	"context"
	"fmt"
	"slices"
	"time"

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
func (r *Reader) Alerts(ctx context.Context, workspace string, dismissedToo bool) (Alerts, error) {
	all := Alerts{Alerts: []Alert{}}
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.Alerts(workspace, dismissedToo)
		if err != nil || stored == nil {
			return err
		}
		failures, err := tx.DeliveryFailures(workspace)
		for _, a := range stored {
			all.Alerts = append(all.Alerts, Alert{
				a.ID(), a.Key, a.Kind, a.At.Time(), a.Summary, a.Cure, a.Cost, a.Raised.Time(), timeOrNil(a.Dismissed), failures[a.Key],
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
		return Alert{}, refusal{ErrNotFound, fmt.Sprintf("no alert has the id %.40q; `gasto alerts` lists them", id)}
	}
	return all.Alerts[i], nil
}

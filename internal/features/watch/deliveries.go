package watch

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// Each retry waits three times as long as the last, up to longestRetry, so
	// that maxAttempts span about a day.
	maxAttempts  = 14
	firstRetry   = time.Second
	longestRetry = 6 * time.Hour
	// stillNews is the age up to which an alert goes to a webhook that was set later.
	stillNews = 3 * 24 * time.Hour
)

// Delivery is an alert on its way to a webhook.
type Delivery = store.Delivery

// ClaimDelivery returns an alert that is due at a webhook, or nil. No process
// gets it again within the lease; after that one does, unless it was settled.
func (w Watcher) ClaimDelivery(ctx context.Context, workspace, webhook string, now spend.Instant, lease time.Duration) (d *Delivery, err error) {
	now = now.Add(w.db.Skew())
	find := func(tx *store.Tx) (err error) {
		d, err = tx.DueDelivery(workspace, webhook, now.Add(-stillNews), now)
		return err
	}
	// Mostly nothing is due, and finding that out should hold up no writer.
	if err := w.db.Read(ctx, find); err != nil || d == nil {
		return nil, err
	}
	err = w.db.Write(ctx, func(tx *store.Tx) error {
		if err := find(tx); err != nil || d == nil {
			return err
		}
		d.Attempts, d.RetryAt = d.Attempts+1, now.Add(lease)
		return tx.SaveDelivery(d)
	})
	return d, err
}

// SettleDelivery notes an attempt, which has arrived unless d.Failure is set. It
// sets d.RetryAt, no sooner than the wait that the webhook asked for.
func (w Watcher) SettleDelivery(ctx context.Context, d *Delivery, now spend.Instant, asked time.Duration) error {
	d.RetryAt = 0
	if d.Failure != "" && d.Attempts < maxAttempts {
		wait := firstRetry
		for range d.Attempts - 1 {
			wait *= 3
		}
		d.RetryAt = now.Add(w.db.Skew() + min(max(wait, asked), longestRetry))
	}
	return w.db.Write(ctx, func(tx *store.Tx) error { return tx.SaveDelivery(d) })
}

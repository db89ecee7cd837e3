package store

import "github.com/gasto-dev/gasto/internal/spend"

// Delivery is the state of sending an alert to a webhook.
type Delivery struct {
	Workspace, Webhook string
	spend.Alert
	Attempts int64
	// RetryAt is zero once the alert was delivered, or the attempts have ended.
	RetryAt spend.Instant
	// Failure is the error of the last attempt.
	Failure string
}

// NextDue returns the oldest open alert that should be sent to a webhook now, or nil.
// An alert that was raised before since is returned only for a retry.
func (tx DeliveryTable) NextDue(workspace, webhook string, since, now spend.Instant) (due *Delivery, err error) {
	d := Delivery{Workspace: workspace, Webhook: webhook}
	const query = `SELECT a.name, a.kind, a.happened_at, a.summary, a.cure, a.cost, COALESCE(d.attempts, 0)
		FROM alerts a LEFT JOIN deliveries d ON d.workspace = a.workspace AND d.webhook = ? AND d.alert = a.name
		WHERE a.workspace = ? AND a.dismissed_at = 0
			AND (d.alert IS NULL AND a.raised_at >= ? OR d.retry_at BETWEEN 1 AND ?)
		ORDER BY a.raised_at, a.name LIMIT 1`
	fields := []any{&d.Key, &d.Kind, (*int64)(&d.At), &d.Summary, &d.Cure, (*int64)(&d.Cost), &d.Attempts}
	err = tx.each(query, []any{webhook, workspace, int64(since), int64(now)}, fields, func() error {
		due = &d
		return nil
	})
	return due, err
}

// Save stores the state of a delivery.
func (tx DeliveryTable) Save(d *Delivery) error {
	return tx.exec("INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, webhook, alert)"+
		" DO UPDATE SET attempts = excluded.attempts, retry_at = excluded.retry_at, failure = excluded.failure",
		d.Workspace, d.Webhook, d.Key, d.Attempts, int64(d.RetryAt), d.Failure)
}

// Failures returns why alerts have not reached a webhook, by their keys.
func (tx DeliveryTable) Failures(workspace string) (map[string]string, error) {
	const query = "SELECT alert, failure FROM deliveries WHERE workspace = ? AND failure <> ''"
	return selectMap[string, string](tx.Tx, query, workspace)
}

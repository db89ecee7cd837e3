package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/webhook"
)

// lease is how long other processes leave a delivery to the one that claimed it.
const lease = webhook.Timeout + 5*time.Second

// Deliver takes the alerts that are due to their workspaces' webhooks. Its error
// tells of each webhook that failed, by its place in gasto.toml.
func (w Watcher) Deliver(ctx context.Context) error {
	settings, err := config.Load(w.home)
	if err != nil {
		return err
	}
	errs := make([]error, len(settings.Alerts.Webhooks))
	var sending sync.WaitGroup
	for i, configured := range settings.Alerts.Webhooks {
		sending.Go(func() {
			hook, err := configured.Hook()
			if err == nil {
				err = w.deliverTo(ctx, hook)
			}
			if err != nil {
				errs[i] = fmt.Errorf("webhook %d in %s: %w", i+1, w.home.ConfigPath(), err)
			}
		})
	}
	sending.Wait()
	return errors.Join(errs...)
}

// deliverTo stops at the first failure, which the next alert would only meet again.
func (w Watcher) deliverTo(ctx context.Context, hook webhook.Hook) error {
	for {
		d, err := w.ClaimDelivery(ctx, hook.Workspace, hook.ID(), now(), lease)
		if err != nil || d == nil {
			return err
		}
		failure := hook.Post(ctx, webhook.Message{Workspace: hook.Workspace, Alert: d.Alert})
		var asked time.Duration
		if failure != nil {
			d.Failure, asked = failure.Reason, failure.RetryAfter
		}
		// A message that has arrived must be noted even while the server stops.
		switch err := w.SettleDelivery(context.WithoutCancel(ctx), d, now(), asked); {
		case err != nil:
			return err
		case failure != nil && d.RetryAt == 0:
			return fmt.Errorf("%s; the alert %s is given up after %d attempts", failure.Reason, d.ID(), d.Attempts)
		case failure != nil:
			return fmt.Errorf("%s; the alert %s will be sent again", failure.Reason, d.ID())
		}
	}
}

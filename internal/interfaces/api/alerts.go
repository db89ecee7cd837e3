package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*api).alertsRoutes) }

type alertsInput struct {
	All bool `query:"all" doc:"The dismissed alerts too"`
}

type dismissInput struct {
	ID string `path:"id" doc:"The alert's id"`
}

func (a *api) alertsRoutes() {
	route(a, operation{path: "/alerts", id: "listAlerts", summary: "The open alerts, the latest first", need: access.Read},
		func(ctx context.Context, key *access.Key, in *alertsInput) (watch.Alerts, error) {
			return a.Patrol.Outlook(ctx, key.Workspace, in.All)
		})
	route(a, operation{method: http.MethodPost, path: "/alerts/{id}/dismiss", id: "dismissAlert", summary: "Dismiss an alert", need: access.Manage},
		a.dismissAlert)
	route(a, operation{path: "/fixes", id: "listFixes", summary: "The fixes, and what telemetry shows before and after each", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (watch.Fixes, error) {
			return a.Watcher.Fixes(ctx, key.Workspace, spend.InstantOf(time.Now()), true)
		})
}

// dismissAlert answers with the alerts that are still open.
func (a *api) dismissAlert(ctx context.Context, key *access.Key, in *dismissInput) (watch.Alerts, error) {
	all, err := a.Watcher.Alerts(ctx, key.Workspace, true)
	if err != nil {
		return all, err
	}
	alert, err := all.Find(in.ID)
	if err != nil {
		return all, err
	}
	if err := a.Watcher.DismissAlerts(ctx, key.Workspace, alert.Key); err != nil {
		return all, err
	}
	return a.Watcher.Alerts(ctx, key.Workspace, false)
}

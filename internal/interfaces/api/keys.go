package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).keysRoutes) }

type keyList struct {
	Keys []auth.Key `json:"keys"`
}

func (a *api) keysRoutes() {
	route(a, operation{path: "/key", id: "ownKey", summary: "The caller's own key", need: access.AnyKey},
		func(_ context.Context, key *access.Key, _ *struct{}) (auth.Key, error) {
			return auth.PublishKey(key), nil
		})
	route(a, operation{path: "/keys", id: "listKeys", summary: "The workspace's keys, without their secrets", need: access.Manage},
		func(ctx context.Context, key *access.Key, _ *struct{}) (keyList, error) {
			keys, err := a.Auth.KeysOf(ctx, key.Workspace)
			return keyList{keys}, err
		})
	route(a, operation{path: "/arrivals", id: "arrivals", summary: "When each client's telemetry last arrived", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (senders.Arrivals, error) {
			return a.Senders.Arrivals(ctx, key.Workspace)
		})
}

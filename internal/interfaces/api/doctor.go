package api

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).doctorRoutes) }

func (a *api) doctorRoutes() {
	route(a, operation{path: "/doctor", id: "doctor", summary: "Whether each sender's calls arrive; for an agent key, its own", need: access.AnyKey},
		func(ctx context.Context, key *access.Key, _ *struct{}) (senders.Checkup, error) {
			return a.Senders.Checkup(ctx, key, time.Now())
		})
}

package api

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).doctorRoutes) }

func (a *api) doctorRoutes() {
	route(a, operation{path: "/doctor", id: "doctor", summary: "Whether each sender's calls arrive; for an agent key, its own", need: access.AnyKey},
		func(ctx context.Context, key *access.Key, _ *struct{}) (report.Checkup, error) {
			return a.Reader.Checkup(ctx, key, time.Now())
		})
}

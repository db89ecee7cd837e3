package api

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

// Filter is the parameters of every route that reads spend. It is exported
// because huma passes over what an unexported type embeds.
type Filter struct {
	Since string   `query:"since" doc:"From this time on: 2026-12-01, 2026-12, 2026-12-01T09:30, today, 7d"`
	Until string   `query:"until" doc:"Up to this time, and through it if it is a day or a month"`
	Zone  string   `query:"tz" doc:"The zone in which days are cut, such as Europe/Madrid; the server's by default"`
	Where []string `query:"where,explode" doc:"Only spend with this DIM=VALUE or DIM!=VALUE; repeat it to narrow, or to allow another value"`
}

func (f *Filter) query(key *access.Key) (report.Query, error) {
	return report.Filter{Since: f.Since, Until: f.Until, Zone: f.Zone, Where: f.Where}.QueryFor(key, time.Now())
}

// filtered is a pointer to parameters that are a Filter, or embed one.
type filtered[In any] interface {
	*In
	query(*access.Key) (report.Query, error)
}

// read adds a route that answers a query, which the caller's key has bounded.
func read[In any, P filtered[In], Out any](a *api, op operation, answer func(context.Context, report.Query, P) (Out, error)) {
	route(a, op, func(ctx context.Context, key *access.Key, in *In) (out Out, err error) {
		q, err := P(in).query(key)
		if err != nil {
			return out, err
		}
		select {
		case a.reading <- struct{}{}:
			defer func() { <-a.reading }()
			return answer(ctx, q, in)
		case <-ctx.Done():
			return out, ctx.Err()
		}
	})
}

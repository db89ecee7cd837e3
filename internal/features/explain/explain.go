// Package explain says why spend is what it is, and what would change it: the
// diagnosis behind `gasto why`, comparisons of periods, what-if forecasts, and what
// the gateway's policies and shadow runs have saved. It loads the calls and caches
// the results. The rules themselves are in packages diagnose, whatif and replay.
// Start with Explainer.Why, in recent.go.
package explain

import (
	"sync/atomic"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/store"
)

// Explainer is safe for concurrent use.
type Explainer struct {
	db      *store.DB
	meter   *meter.Meter
	reports *report.Reader

	// diagnosing is full while a diagnosis is made.
	diagnosing chan struct{}
	// stale has the queries whose diagnoses are to be made again, once refreshing is set.
	stale      chan report.Query
	refreshing atomic.Bool
}

// New returns an explainer of a meter's history.
func New(m *meter.Meter, reports *report.Reader) *Explainer {
	return &Explainer{
		db: m.DB(), meter: m, reports: reports,
		diagnosing: make(chan struct{}, 1), stale: make(chan report.Query, maxStale),
	}
}

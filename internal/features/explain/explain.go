// Package explain says why spend is what it is, and what would change it: the
// diagnosis behind `gasto why`, comparisons of periods, what-if forecasts, and what
// the gateway's policies and shadow runs have saved. It loads the calls and caches
// the results. The rules themselves are in packages diagnose, whatif and replay.
// Start with Explainer.Why, in why.go. The files analysis.go, selection.go and
// profiles.go then show how runs are selected, profiled and cached.
package explain

import (
	"context"
	"sync/atomic"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/store"
)

// Explainer diagnoses, compares and replays recorded spend. It is safe for concurrent use.
type Explainer struct {
	db      *store.DB
	meter   *meter.Meter
	reports *report.Reader

	// diagnosing is a semaphore with one slot. See lockDiagnosis.
	diagnosing chan struct{}
	// stale queues the queries whose cached diagnoses are out of date. It is used only
	// once RefreshDiagnoses has set refreshing, since otherwise nothing would read it.
	stale      chan report.Query
	refreshing atomic.Bool
}

// New returns an explainer of the spend that a meter has recorded.
func New(m *meter.Meter, reports *report.Reader) *Explainer {
	return &Explainer{
		db: m.DB(), meter: m, reports: reports,
		diagnosing: make(chan struct{}, 1), stale: make(chan report.Query, maxStale),
	}
}

// lockDiagnosis waits until no other diagnosis is running. They run one at a
// time because each holds a summary of every run in memory.
func (e *Explainer) lockDiagnosis(ctx context.Context) (unlock func(), err error) {
	select {
	case e.diagnosing <- struct{}{}:
		return func() { <-e.diagnosing }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

package report_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/spend"
)

// singleCalls makes runs of one call, each for a cent.
func singleCalls(from, to int) func() spend.Batch {
	return func() (batch spend.Batch) {
		for i := from; i < to; i++ {
			id := fmt.Sprint(i)
			batch.Sightings = append(batch.Sightings,
				&spend.Sighting{Source: spend.API, Key: id, Run: spend.RunKey{ID: id}, At: historyStart, Billed: new(spend.Cent)})
		}
		return batch
	}
}

func TestOnlyALargeDiagnosisIsGivenAgainAndItSaysSo(t *testing.T) {
	const many = 50_000
	ctx, b, start := t.Context(), openBooks(t), historyStart.Add(time.Hour).Time()
	want := func(after time.Duration, runs int, old bool) {
		t.Helper()
		d, err := b.Why(ctx, report.Query{Workspace: spend.DefaultWorkspace, Until: math.MaxInt64, Now: start.Add(after)}, b.Meter)
		if must(t, err); d.Total != spend.Money(runs)*spend.Cent || d.AsOf.IsZero() == old {
			t.Errorf("after %s: %s as of %s, want %d cents", after, d.Total, d.AsOf, runs)
		}
	}
	b.record(t, singleCalls(0, 1))
	want(0, 1, false)
	b.record(t, singleCalls(1, many))
	want(0, many, false)
	b.record(t, singleCalls(many, many+1))
	want(time.Minute, many, true)
	want(time.Hour, many+1, false)

	must(t, b.RefreshDiagnoses(ctx, b.Meter))
	b.record(t, singleCalls(many+1, many+2))
	want(2*time.Hour, many+1, true)
	must(t, b.RefreshDiagnoses(ctx, b.Meter))
	want(2*time.Hour, many+2, true)
}

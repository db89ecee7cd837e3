package explain_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/spend"
)

var historyStart = spend.InstantOf(time.Date(2025, 10, 23, 0, 0, 0, 0, time.UTC))

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recordRuns records runs of one call, each for a cent.
func recordRuns(t *testing.T, f *features.Set, from, to int) {
	var batch spend.Batch
	for i := from; i < to; i++ {
		id := fmt.Sprint(i)
		batch.Sightings = append(batch.Sightings,
			&spend.Sighting{Source: spend.API, Key: id, Run: spend.RunKey{ID: id}, At: historyStart, Billed: new(spend.Cent)})
	}
	_, err := f.Meter.Record(t.Context(), spend.DefaultWorkspace, batch)
	must(t, err)
}

func TestOnlyALargeDiagnosisIsReusedAndItShowsItsAge(t *testing.T) {
	const many = 50_000
	ctx := t.Context()
	start := historyStart.Add(time.Hour).Time()
	f, err := features.Open(ctx, config.Home{ConfigDir: t.TempDir(), DataDir: t.TempDir()}, "")
	must(t, err)
	defer func() { must(t, f.Close()) }()
	want := func(after time.Duration, runs int, old bool) {
		t.Helper()
		d, err := f.Explainer.Why(ctx, report.Query{Workspace: spend.DefaultWorkspace, Until: math.MaxInt64, Now: start.Add(after)})
		must(t, err)
		if d.Total != spend.Money(runs)*spend.Cent || d.AsOf.IsZero() == old {
			t.Errorf("after %s: %s as of %s, want %d cents", after, d.Total, d.AsOf, runs)
		}
	}
	recordRuns(t, f, 0, 1)
	want(0, 1, false)
	recordRuns(t, f, 1, many)
	want(0, many, false)
	recordRuns(t, f, many, many+1)
	want(time.Minute, many, true)
	want(time.Hour, many+1, false)

	must(t, f.Explainer.RefreshDiagnoses(ctx))
	recordRuns(t, f, many+1, many+2)
	want(2*time.Hour, many+1, true)
	must(t, f.Explainer.RefreshDiagnoses(ctx))
	want(2*time.Hour, many+2, true)
}

package watch

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

func TestADeliveryIsLeasedAndThenGivenUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	db, err := store.Connect(t.Context(), pgtest.URL(t, path), path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	m := Watcher{db: db}
	if _, err := m.RaiseAlert(t.Context(), "w", spend.Alert{Key: "k", Kind: "spike", Summary: "Spend is up."}); err != nil {
		t.Fatal(err)
	}
	claim := func(now spend.Instant) *Delivery {
		d, err := m.ClaimDelivery(t.Context(), "w", "hook", now, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}

	start := spend.InstantOf(time.Now())
	if claim(start) == nil || claim(start.Add(time.Second)) != nil {
		t.Fatal("want it claimed once within its lease")
	}
	now, attempts := start.Add(time.Minute), 1 // the first claimant has died
	for d := claim(now); d != nil && attempts <= maxAttempts; d = claim(now) {
		attempts, d.Failure = attempts+1, "it answered 500"
		if err := m.SettleDelivery(t.Context(), d, now, 0); err != nil {
			t.Fatal(err)
		}
		now = max(now, d.RetryAt)
	}
	if took := now.Sub(start); attempts != maxAttempts || took < 12*time.Hour || took > 36*time.Hour || claim(now.Add(48*time.Hour)) != nil {
		t.Errorf("%d attempts in %s, want %d in about a day and then none", attempts, took, maxAttempts)
	}
}

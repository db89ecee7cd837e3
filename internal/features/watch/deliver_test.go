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
	w := Watcher{db: db}
	spike := spend.Alert{Key: "k", Kind: "spike", Summary: "Spend is up."}
	if _, err := w.raiseAlerts(t.Context(), "w", 0, []spend.Alert{spike}); err != nil {
		t.Fatal(err)
	}
	claim := func(now spend.Instant) *store.Delivery {
		d, err := w.claimDelivery(t.Context(), "w", "hook", now)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}

	start := spend.InstantOf(time.Now())
	if claim(start) == nil || claim(start.Add(time.Second)) != nil {
		t.Fatal("want it claimed once within its lease")
	}
	now := start.Add(time.Minute) // the process that claimed it has died, and its lease has expired
	attempts := 1
	for d := claim(now); d != nil && attempts <= maxAttempts; d = claim(now) {
		attempts++
		d.Failure = "it answered 500"
		if err := w.recordAttempt(t.Context(), d, now, 0); err != nil {
			t.Fatal(err)
		}
		now = max(now, d.RetryAt)
	}
	if took := now.Sub(start); attempts != maxAttempts || took < 12*time.Hour || took > 36*time.Hour || claim(now.Add(48*time.Hour)) != nil {
		t.Errorf("%d attempts in %s, want %d in about a day and then none", attempts, took, maxAttempts)
	}
}

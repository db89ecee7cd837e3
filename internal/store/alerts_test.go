package store

import (
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

func TestAnAlertFiresOnceInEachWorkspace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	raise := func(workspace string) (fresh bool) {
		t.Helper()
		db, err := Connect(t.Context(), pgtest.URL(t, path), path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = db.Close() }()
		err = db.Write(t.Context(), func(tx *Tx) (err error) {
			if fresh, err = tx.Alerts().Raise(workspace, spend.Alert{Key: "k", Kind: "spike", Summary: "Spend is up."}); err != nil {
				return err
			}
			return tx.Alerts().Dismiss(workspace, "k", 1)
		})
		if err != nil {
			t.Fatal(err)
		}
		return fresh
	}
	if first, again, other := raise("a"), raise("a"), raise("b"); !first || again || !other {
		t.Errorf("fresh at first %t, again %t, and in another workspace %t; want true, false, true", first, again, other)
	}
}

package store

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestACachedRunFollowsOtherWritersAndFailures(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	one, other := openAt(t, path), openAt(t, path)
	run := Run{Run: spend.Run{RunKey: spend.RunKey{Client: spend.ClaudeCode, ID: "s"}}, RowID: 1, Workspace: "w"}
	if err := one.Write(t.Context(), func(tx *Tx) error { return tx.Runs().Insert(&run) }); err != nil {
		t.Fatal(err)
	}

	refused := errors.New("refused")
	var calls int64
	for i, step := range []struct {
		db      *DB
		outcome error
	}{{one, nil}, {one, nil}, {one, nil}, {other, nil}, {one, nil}, {one, refused}, {one, nil}, {other, nil}, {other, nil}, {one, nil}} {
		err := step.db.Write(t.Context(), func(tx *Tx) error {
			runs, err := tx.Runs().Named("w", []string{"s"})
			if err != nil {
				return err
			}
			if len(runs) != 1 || runs[0].Totals.Calls != calls {
				t.Errorf("write %d found %+v, want a run with %d calls", i, runs, calls)
			}
			stored := *runs[0]
			runs[0].Totals.Calls++
			return errors.Join(tx.Runs().Update(&stored, runs[0]), step.outcome)
		})
		if !errors.Is(err, step.outcome) {
			t.Fatal(err)
		}
		if err == nil {
			calls++
		}
	}
}

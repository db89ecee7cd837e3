package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

func TestTextIsBytesOnBothEngines(t *testing.T) {
	db := openAt(t, filepath.Join(t.TempDir(), "gasto.db"))
	names := []string{"r-B", "r-a", "r-a\x00b", `r-a\x41`, "r-caf\xe9", "r-é"}
	var labels spend.Labels
	snapshot := spend.Snapshot{Models: map[string]spend.Usage{}}
	for range 300 { // far past what a B-tree of PostgreSQL's takes, however it is compressed
		labels[spend.Attributes] += rand.Text()
		snapshot.Models[rand.Text()] = spend.Usage{Input: 1}
	}
	succeed(t, db.Write(t.Context(), func(tx *Tx) error {
		for i, name := range names {
			succeed(t, tx.Runs().Insert(&Run{RowID: int64(len(names) - i), Run: spend.Run{RunKey: spend.RunKey{ID: name}}}))
		}
		runs, err := tx.Runs().WithPrefix("", "r-", 10)
		if !slices.EqualFunc(runs, names, func(r *Run, name string) bool { return r.ID == name }) {
			t.Errorf("the names came back as %+v", runs)
		}
		first, firstErr := tx.LabelSets().IDs([]spend.Labels{labels})
		again, againErr := tx.LabelSets().IDs([]spend.Labels{labels})
		if !slices.Equal(first, again) {
			t.Errorf("the same labels have the ids %d and %d", first, again)
		}
		return cmp.Or(err, firstErr, againErr, tx.Snapshots().Save(1, snapshot))
	}))
}

func TestAVisitMayRunOtherStatements(t *testing.T) {
	const rows = 1000
	succeed(t, openAt(t, filepath.Join(t.TempDir(), "gasto.db")).Write(t.Context(), func(tx *Tx) error {
		for i := range rows {
			succeed(t, tx.Settings().Set(fmt.Sprintf("%04d", i), fmt.Sprint(i)))
		}
		var name string
		visits := 0
		err := tx.each("SELECT name FROM settings ORDER BY name", nil, []any{&name}, func() error {
			if visits++; visits%100 != 0 {
				return nil
			}
			value, err := tx.Settings().Get(name)
			if value != fmt.Sprint(visits-1) {
				t.Errorf("visit %d found %q", visits, value)
			}
			return err
		})
		if visits != rows {
			t.Errorf("%d visits to %d rows", visits, rows)
		}
		return err
	}))
}

func TestAReadKeepsItsView(t *testing.T) {
	db := openAt(t, filepath.Join(t.TempDir(), "gasto.db"))
	succeed(t, db.Read(t.Context(), func(tx *Tx) error {
		before, beforeErr := tx.Settings().Get("name")
		succeed(t, db.Write(t.Context(), func(tx *Tx) error { return tx.Settings().Set("name", "later") }))
		after, err := tx.Settings().Get("name")
		if after != before {
			t.Errorf("it read %q, and then %q", before, after)
		}
		return cmp.Or(beforeErr, err)
	}))
}

func TestAWriteLearnsWhatBecameOfItsCommit(t *testing.T) {
	pgtest.Need(t)
	for fault, want := range map[pgtest.Fault]error{
		{}: errNotCommitted, {Delivered: true}: nil, {Lasting: true}: ErrInDoubt, {Delivered: true, Lasting: true}: ErrInDoubt,
	} {
		t.Run(fmt.Sprintf("%+v", fault), func(t *testing.T) {
			t.Parallel()
			proxy := pgtest.NewProxy(t, pgtest.URL(t, t.TempDir()))
			db, err := Connect(t.Context(), proxy.URL, "")
			succeed(t, err)
			defer func() { _ = db.Close() }()

			var told []bool
			proxy.Inject(fault)
			if err := db.Write(t.Context(), func(tx *Tx) error {
				tx.OnCommit(func() { told = append(told, true) })
				tx.OnFailure(func() { told = append(told, false) })
				return tx.Settings().Set("name", "stored")
			}); !errors.Is(err, want) {
				t.Errorf("%v, want %v", err, want)
			}
			proxy.Restore()
			db.engine.(*postgres).dialFailure.Store(nil)
			succeed(t, db.Write(t.Context(), func(tx *Tx) error {
				value, err := tx.Settings().Get("name")
				if (value != "") != fault.Delivered || !slices.Equal(told, []bool{fault.Delivered}) {
					t.Errorf("it left %q, and was told %v", value, told)
				}
				return err
			}))
		})
	}
}

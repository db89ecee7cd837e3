package store

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var writeBaseline = flag.Bool("write-baseline", false, "rewrite baseline.sql from the migrations")

const baselineHeader = "-- Generated from the migrations. Do not edit.\n" +
	"-- To rewrite it: go test ./internal/store -run Baseline -write-baseline\n\n"

// statementsOf returns the statements that created a SQLite database's tables, indexes and views.
func statementsOf(t *testing.T, db *DB) string {
	statements, err := ReadValue(t.Context(), db, func(tx *Tx) ([]string, error) {
		return selectColumn[string](tx, "SELECT sql || ';' FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY rowid")
	})
	succeed(t, err)
	return strings.Join(statements, "\n") + "\n"
}

func TestTheBaselineGivesTheSameSchemaAsTheMigrations(t *testing.T) {
	replayed := unmigrated(t, "", filepath.Join(t.TempDir(), "replayed.db"))
	succeed(t, replayed.migrate(t.Context(), scripts(t, baselineFormat)))
	if *writeBaseline {
		succeed(t, os.WriteFile("baseline.sql", []byte(baselineHeader+statementsOf(t, replayed)), 0o600))
		return
	}
	if rows := rowsOf(t, replayed, replayed); len(rows) > 0 {
		t.Errorf("the migrations insert rows, which the baseline lacks: %q", rows)
	}
	const all = 1000
	succeed(t, replayed.migrate(t.Context(), scripts(t, all)))
	fresh := unmigrated(t, "", filepath.Join(t.TempDir(), "fresh.db"))
	succeed(t, fresh.migrate(t.Context(), migrations))
	if got, want := statementsOf(t, fresh), statementsOf(t, replayed); got != want {
		t.Errorf("run this test with -write-baseline; a new database has\n%s\nand the migrations give\n%s", got, want)
	}
}

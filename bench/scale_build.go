package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	caps "github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// withMeter writes to a home's database directly, without a server.
func (s *session) withMeter(home string, write func(context.Context, *meter.Meter) error) (err error) {
	ctx := context.Background()
	db, err := store.Connect(ctx, s.postgres.urlOf(home), filepath.Join(home, "gasto", "gasto.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	loadBook := func() (*price.Book, error) { return price.NewBook(nil, price.Overrides{}) }
	m, err := meter.New(ctx, db, loadBook, caps.OpenAccounts)
	if err != nil {
		return err
	}
	return write(ctx, m)
}

// recordTeam records three months of a team, up to now.
func recordTeam(ctx context.Context, m *meter.Meter, calls int) error {
	const hours = teamDays * 24
	t := newTeam()
	start := spend.InstantOf(time.Now().Add(-(hours + 6) * time.Hour))
	var batch spend.Batch
	for hour := range hours {
		batch.Append(t.work(start.Add(time.Duration(hour)*time.Hour), calls*(hour+1)/hours))
		if len(batch.Sightings) < 50_000 && hour < hours-1 {
			continue
		}
		if _, err := m.Record(ctx, spend.DefaultWorkspace, batch); err != nil {
			return err
		}
		batch = spend.Batch{}
		fmt.Printf("\r%d calls", t.calls)
	}
	fmt.Println()
	return nil
}

// plainGroupBy times a GROUP BY over a table with a row for each call, which
// gasto does not have. The table is narrow, and in the same engine.
func plainGroupBy(ctx context.Context, path string, calls int) (took elapsed, err error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	_, err = db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS calls AS
		WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
		SELECT 'model-' || (i / 90 % 4) AS model, i * 7919 % 90000000 AS cost, i % 9 AS input,
			i * 31 % 160000 AS cache_read, i % 2500 AS cache_write, i % 900 AS output FROM n`, calls)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = db.ExecContext(ctx, "SELECT model, COUNT(*), SUM(cost), SUM(input), SUM(cache_read), SUM(cache_write), "+
		"SUM(output) FROM calls GROUP BY model")
	return elapsed(time.Since(start)), err
}

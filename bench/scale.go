package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
)

// An answer may take fastAnswer, or a tenth of a plain GROUP BY if that is longer.
const fastAnswer = elapsed(200 * time.Millisecond)

func init() {
	benchmarks["scale"] = func(flags *flag.FlagSet) func(*session) error {
		calls := flags.Int("calls", 10_000_000, "how many calls the team has made")
		keep := flags.String("keep", "", "a `folder` in which the databases are built once, and used again")
		rounds := flags.Int("rounds", 3, "how many times to ask for each answer")
		return func(s *session) error {
			if s.postgres.address != nil {
				return errors.New("this benchmark's baseline is SQLite's; `wide` runs on PostgreSQL")
			}
			if *keep == "" {
				*keep = filepath.Join(s.dir, "team")
			}
			return s.scale(*keep, *calls, *rounds)
		}
	}
}

func (s *session) scale(home string, calls, rounds int) error {
	if _, err := os.Stat(filepath.Join(home, "gasto")); err != nil {
		record := func(ctx context.Context, m *meter.Meter) error { return recordTeam(ctx, m, calls) }
		if err := s.withMeter(home, record); err != nil {
			return err
		}
	}
	plain, err := plainGroupBy(context.Background(), filepath.Join(home, fmt.Sprint("plain-", calls, ".db")), calls)
	if err != nil {
		return err
	}
	allowed := max(fastAnswer, plain/10)
	fmt.Printf("A plain GROUP BY takes %s; medians of %d rounds\n", plain, rounds)

	for _, by := range append(report.Dimensions(), "team", "day,model") {
		p := s.gastoIn(home, "report", "--json", "--by", by)
		if by == "run" {
			p.args = append(p.args, "--limit", "50")
		}
		if err := timeInTurn(rounds, p); err != nil {
			return err
		}
		var table struct{ Total struct{ Calls int } }
		err := json.Unmarshal(p.stdout, &table)
		if got := table.Total.Calls; err != nil || got < calls*99/100 || got > calls*101/100 {
			const advice = "keep each size in a folder of its own"
			return errors.Join(err, fmt.Errorf("gasto counts %d calls, not about %d; %s", got, calls, advice))
		}
		atMost(s, "report --by "+by, p.time, allowed, 1)
	}
	if err := s.scalePages(home, rounds, allowed); err != nil {
		return err
	}
	return s.scaleFindings(home)
}

func (s *session) scalePages(home string, rounds int, allowed elapsed) (err error) {
	var viewer struct{ Key string }
	var list struct{ Runs []struct{ ID string } }
	newKey := s.gastoIn(home, "keys", "create", "--json", "--role", "viewer", "--name",
		fmt.Sprint("bench-", time.Now().Unix()))
	mostExpensive := s.gastoIn(home, "runs", "--json", "--sort", "cost", "--limit", "1")
	budget := s.gastoIn(home, "budgets", "set", "team", "--limit", "1000000", "--per", "month")
	if err := errors.Join(newKey.run(), mostExpensive.run(), budget.run()); err != nil {
		return err
	}
	err = errors.Join(json.Unmarshal(newKey.stdout, &viewer), json.Unmarshal(mostExpensive.stdout, &list))
	if err != nil {
		return err
	}
	server, err := s.serveIn(home)
	if err != nil {
		return err
	}
	server.home = "" // so that stopping it removes nothing
	defer func() { err = errors.Join(err, server.stop()) }()

	for _, path := range []string{
		"/", "/explore", "/explore?by=user&then=model", "/explore?by=run", "/runs", "/runs?band=monster",
		"/runs/" + list.Runs[0].ID,
		"/findings", "/budgets", "/?since=all", "/explore?since=all", "/runs?since=all", "/findings?since=all",
	} {
		times := make([]elapsed, rounds+1)
		for i := range times {
			if times[i], err = timePage(server.url+path, viewer.Key); err != nil {
				return err
			}
		}
		fmt.Printf("%s took %s the first time\n", path, times[0])
		atMost(s, "page "+path, median(times[1:]), allowed, 1)
	}
	return nil
}

func timePage(url, key string) (elapsed, error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return elapsed(time.Since(start)), errors.Join(err, response.Body.Close())
}

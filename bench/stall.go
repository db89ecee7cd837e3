package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
)

func init() {
	benchmarks["stall"] = func(flags *flag.FlagSet) func(*session) error {
		calls := flags.Int("calls", 200_000, "how many `calls` the history holds, and how many are imported")
		return func(s *session) error { return s.measureStalls(*calls) }
	}
}

// maxStall is how many times as long as the usual call the slowest one may take.
const maxStall = 100

// measureStalls calls the gateway without a pause while other processes do long work on its database.
func (s *session) measureStalls(calls int) error {
	provider := httptest.NewServer(http.HandlerFunc(answerChat))
	defer provider.Close()
	home := filepath.Join(s.dir, "server")
	table := filepath.Join(s.dir, "calls.csv")
	err := errors.Join(
		writeSettings(home, fmt.Sprintf("[providers.openai]\nurl = %q\n", provider.URL)),
		os.WriteFile(table, callsTable(calls), 0o600),
		s.withMeter(home, func(ctx context.Context, m *meter.Meter) error { return recordTeam(ctx, m, calls) }),
		s.gastoIn(home, "budgets", "set", "all", "--limit", "9000000", "--per", "month").run(),
	)
	if err != nil {
		return err
	}
	g, err := s.serveIn(home)
	if err != nil {
		return err
	}
	gateway := &proxy{name: "gasto", url: g.url + "/openai", cmd: g.cmd, headers: map[string]string{"Gasto-Key": g.key}}
	defer gateway.stop()

	quiet, err := gateway.latenciesDuring(func() error {
		time.Sleep(3 * time.Second)
		return nil
	})
	if err != nil {
		return err
	}
	usual := median(quiet)
	fmt.Printf("with no other work, the usual call takes %s and the slowest %s\n", usual, slices.Max(quiet))
	for _, work := range []struct {
		name string
		args []string
	}{
		{"a reprice", strings.Fields("prices discount 10")},
		{"an import", []string{"import", table}},
		{"a backup", []string{"backup", filepath.Join(s.dir, "backup.db")}},
		{"a repair", strings.Fields("check --repair")},
		{"setting a budget", strings.Fields("budgets set people --limit 9000000 --per month --each user")},
	} {
		start := time.Now()
		latencies, err := gateway.latenciesDuring(s.gastoIn(home, work.args...).run)
		if err != nil {
			return fmt.Errorf("during %s: %w", work.name, err)
		}
		fmt.Printf("%s took %s, beside %d calls\n", work.name, elapsed(time.Since(start)), len(latencies))
		atMost(s, "slowest call during "+work.name+", against the usual", slices.Max(latencies), usual, maxStall)
	}
	return s.gastoIn(home, "check").run()
}

// latenciesDuring makes one call after another until work has returned.
func (p *proxy) latenciesDuring(work func() error) (latencies []micros, err error) {
	request := chatRequest(1000, false)
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		start := time.Now()
		err = p.call(request)
		latencies = append(latencies, micros(time.Since(start).Microseconds()))
		if err != nil || len(done) > 0 {
			return latencies, errors.Join(err, <-done)
		}
	}
}

// callsTable returns a CSV file with a call for every ten seconds up to now, in runs of fifty.
func callsTable(calls int) []byte {
	table := []byte("id,timestamp,model,run_id,user,input_tokens,output_tokens\n")
	now := time.Now()
	for i := range calls {
		at := now.Add(time.Duration(i-calls) * 10 * time.Second).Format(time.RFC3339)
		table = fmt.Appendf(table, "row-%d,%s,gpt-4o,job-%d,user-%d,%d,%d\n", i, at, i/50, i/50%40, 500+i%3000, i%400)
	}
	return table
}

package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

func init() {
	benchmarks["ledger"] = func(flags *flag.FlagSet) func(*session) error {
		var l ledger
		flags.IntVar(&l.stored, "stored", 1_000_000, "how many `calls` the full database holds")
		flags.IntVar(&l.reported, "reported", 100_000,
			"how many `calls` of those come through the API, ten to a run; the rest are telemetry")
		flags.IntVar(&l.runs, "runs", 500, "how many `runs` to time on each database")
		return l.measure
	}
}

// ledger measures whether a run's requests to the API slow down as the history grows.
type ledger struct{ stored, reported, runs int }

const (
	// fewCalls is what the small database holds.
	fewCalls    = 1000
	callsPerRun = 10
	fillers     = 50
)

// latency is the time of one request.
type latency time.Duration

func (l latency) String() string { return fmt.Sprintf("%.0f µs", float64(l)/1e3) }

func (l *ledger) measure(s *session) (err error) {
	small, err := s.serveEmpty()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, small.stop()) }()
	full, err := s.serveEmpty()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, full.stop()) }()
	err = errors.Join(s.fillLedger(small, fewCalls, fewCalls/2), s.fillLedger(full, l.stored, min(l.reported, l.stored)))
	if err != nil {
		return err
	}

	// The servers take turns, so that a change in the machine's load affects both equally.
	var few, many []runTimes
	for range l.runs {
		a, errSmall := small.timeRun(1)
		b, errFull := full.timeRun(1)
		if err := errors.Join(errSmall, errFull); err != nil {
			return err
		}
		few = append(few, a)
		many = append(many, b)
	}
	for i, request := range []string{"start", "call", "finish"} {
		what := fmt.Sprintf("%s with %d calls stored, against %d", request, l.stored, fewCalls)
		atMost(s, what, medianAt(many, i), medianAt(few, i), 1.2)
	}
	return errors.Join(small.checkCalls(fewCalls+l.runs), full.checkCalls(l.stored+l.runs))
}

// fillLedger turns on every kind of cap, and then stores calls under them.
func (s *session) fillLedger(g *gastoServer, calls, reported int) error {
	for _, command := range []string{
		"credits add --usd 1000000",
		"budgets set all --limit 1000000 --per month",
		"budgets set users --limit 1000000 --per day --each user",
	} {
		if err := s.gastoIn(g.home, strings.Fields(command)...).run(); err != nil {
			return err
		}
	}
	if exported := calls - reported; exported > 0 {
		if _, err := newExporters(4, 4, exported).send(g.url, g.key, exported); err != nil {
			return err
		}
	}
	errs := make([]error, fillers)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() {
			for run := i; run < reported/callsPerRun && errs[i] == nil; run += fillers {
				_, errs[i] = g.timeRun(callsPerRun)
			}
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

// runTimes has how long a run's start, its last call and its finish took.
type runTimes [3]latency

func medianAt(runs []runTimes, request int) latency {
	times := make([]latency, len(runs))
	for i := range runs {
		times[i] = runs[i][request]
	}
	return median(times)
}

// timeRun makes a run that has a limit on its cost, and an estimate from its agent's history.
func (g *gastoServer) timeRun(calls int) (times runTimes, err error) {
	post := func(path, body string) latency {
		start := time.Now()
		if err == nil {
			_, err = askIn("application/json", http.MethodPost, g.url+"/api/v1/runs"+path, g.key, strings.NewReader(body))
		}
		return latency(time.Since(start))
	}
	id := fmt.Sprintf("%016x", rand.Uint64())
	times[0] = post("", fmt.Sprintf(`{"id":%q,"agent":"support","user":"user-%d","limits":{"max_cost_usd":5}}`,
		id, rand.IntN(20)))
	for i := range calls {
		times[1] = post("/"+id+"/calls", fmt.Sprintf(
			`{"id":"%d","request_id":"%s-%[1]d","model":"claude-sonnet-4-6","input_tokens":%[3]d,"output_tokens":300}`, i, id,
			1000+rand.IntN(20_000)))
	}
	times[2] = post("/"+id+"/finish", "{}")
	return times, err
}

package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"
)

func init() {
	benchmarks["telemetry"] = func(flags *flag.FlagSet) func(*session) error {
		var t telemetry
		flags.IntVar(&t.stored, "stored", 10_000_000, "how many `calls` the full database holds")
		flags.IntVar(&t.calls, "calls", 200_000, "how many `calls` each receiver gets in each round")
		flags.IntVar(&t.rounds, "rounds", 5, "how many rounds to run")
		flags.IntVar(&t.senders, "senders", 8, "how many exporters send at once")
		return t.measure
	}
}

// These are the numbers of sessions in one batch: from one machine, and from the
// collector of a large team.
const (
	fewSessions  = 4
	manySessions = 100
)

// telemetry is the benchmark of the OTLP receiver.
type telemetry struct{ stored, calls, rounds, senders int }

// rate is acknowledged calls a second.
type rate float64

func (r rate) String() string { return fmt.Sprintf("%.0f calls/s", float64(r)) }

// overall is the rate of equal rounds together. A median would hide the work
// that a receiver puts off and then does in one round.
func overall(rounds []rate) rate {
	var seconds rate
	for _, r := range rounds {
		seconds += 1 / r
	}
	return rate(len(rounds)) / seconds
}

func (t *telemetry) measure(s *session) (err error) {
	total := t.stored + (t.rounds+1)*t.calls
	load := newExporters(t.senders, fewSessions, total)
	full, err := s.serveEmpty()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, full.stop()) }()
	filled, err := load.send(full.url, full.key, t.stored)
	if err != nil {
		return err
	}
	fmt.Printf("stored %d calls at %s; the slowest batch took %s\n", t.stored, filled, load.slowest)

	// The receivers take turns, so that a change in the machine's load affects all of them equally.
	var bare, empty, mixed, loaded []rate
	for range t.rounds {
		b, errBare := t.intoBare(s, newExporters(t.senders, fewSessions, total))
		e, errEmpty := t.intoEmpty(s, newExporters(t.senders, fewSessions, total))
		m, errMixed := t.intoEmpty(s, newExporters(t.senders, manySessions, total))
		l, errLoaded := load.send(full.url, full.key, t.calls)
		if err := errors.Join(errBare, errEmpty, errMixed, errLoaded); err != nil {
			return err
		}
		bare = append(bare, b)
		empty = append(empty, e)
		mixed = append(mixed, m)
		loaded = append(loaded, l)
	}
	atLeast(s, "acknowledged, against a bare receiver", overall(empty), overall(bare), 0.5)
	atLeast(s, "the same with a hundred sessions in a batch", overall(mixed), overall(bare), 0.5)
	atLeast(s, fmt.Sprintf("with %d stored, against empty", t.stored), overall(loaded), overall(empty), 0.5)
	if err := t.reportMeanwhile(s, load, full); err != nil {
		return err
	}
	return full.checkCalls(total)
}

func (t *telemetry) intoBare(s *session, load *exporters) (r rate, err error) {
	bare, err := startBareReceiver(s.dir)
	if err != nil {
		return 0, err
	}
	r, err = load.send(bare.URL, "", t.calls)
	return r, errors.Join(err, bare.stop())
}

func (t *telemetry) intoEmpty(s *session, load *exporters) (r rate, err error) {
	empty, err := s.serveEmpty()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = load.send(empty.url, empty.key, t.calls)
	if err == nil { // Any read first merges the backlog, and that time must be counted too.
		_, err = ask(http.MethodGet, empty.url+"/api/v1/budgets", empty.key, nil)
	}
	r = rate(float64(t.calls) / time.Since(start).Seconds())
	if err == nil {
		err = empty.checkCalls(t.calls)
	}
	return r, errors.Join(err, empty.stop())
}

// reportMeanwhile times a week's report while the senders are sending, and again once they have stopped.
func (t *telemetry) reportMeanwhile(s *session, load *exporters, full *gastoServer) error {
	day := func(n int) string { return load.start.AddDate(0, 0, n).Format(time.DateOnly) }
	query := "by=day,model&since=" + day(1) + "&until=" + day(7)
	sent := make(chan error, 1)
	go func() {
		_, err := load.send(full.url, full.key, t.calls)
		sent <- err
	}()
	var busy, quiet []elapsed
	for len(busy) == 0 || len(sent) == 0 {
		took, _, err := full.report(query)
		if err != nil {
			return errors.Join(err, <-sent)
		}
		busy = append(busy, took)
	}
	if err := <-sent; err != nil {
		return err
	}
	for range 9 {
		took, _, err := full.report(query)
		if err != nil {
			return err
		}
		quiet = append(quiet, took)
	}
	fmt.Printf("the slowest of %d reports under load took %s\n", len(busy), slices.Max(busy))
	// The senders take all the processors that they can get, and the report shares them.
	atMost(s, "a week's report under load, against idle", median(busy), median(quiet), 5)
	return nil
}

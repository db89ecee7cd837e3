package export

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/spend"
)

// bucketMillis are the upper bounds of the histogram of durations.
var bucketMillis = [...]int64{250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 120_000, 300_000}

type histogram struct {
	// buckets are not cumulative, and the last has no bound.
	buckets   [len(bucketMillis) + 1]int64
	sumMillis int64
}

// prometheus serves /metrics. Totals are read from the database at each scrape,
// so that they agree with the reports whichever process recorded a call.
// Durations are in no total, and are gathered as calls are committed.
type prometheus struct {
	Options
	server *server.Server
	feed   *feed
	// scraping lets one scrape read at a time, since each reads the whole bill.
	scraping chan struct{}

	mutex     sync.Mutex
	durations workspaces[histogram]
}

func (p *prometheus) observe(change meter.Change) {
	millis := newLatency(change)
	if millis == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_, h := p.durations.of(change.Workspace, p.Options).admit(p.valuesOf(&change.After.Labels))
	bucket, _ := slices.BinarySearch(bucketMillis[:], millis)
	h.buckets[bucket]++
	h.sumMillis += millis
}

func (p *prometheus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	workspace := server.Caller(r.Context()).Workspace
	select {
	case p.scraping <- struct{}{}:
	case <-r.Context().Done():
		return
	}
	totals := newSeries[spend.Totals](p.Options)
	err := p.server.Reader.EachLabelled(r.Context(), workspace, func(own, run *spend.Labels, part *spend.Totals) {
		_, sum := totals.admit(p.valuesOf(own, run))
		sum.Add(*part)
	})
	<-p.scraping
	p.feed.drain()
	if err != nil {
		if r.Context().Err() == nil {
			p.server.Log.Error("a scrape failed", "error", err)
		}
		server.Problem(w, http.StatusServiceUnavailable, "gasto cannot use its database just now; try again, and see the server's log")
		return
	}

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	page := page{bufio.NewWriter(w), workspace, p.By}
	page.totals(totals)
	page.durations(p.copyDurations(workspace))
	_ = page.Flush() // a caller that has left needs no answer
}

// copyDurations keeps a slow reader from holding up the feed.
func (p *prometheus) copyDurations(workspace string) *series[histogram] {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	live := p.durations.of(workspace, p.Options)
	copied := &series[histogram]{order: slices.Clone(live.order), held: map[values]*histogram{}}
	for v, h := range live.held {
		copied.held[v] = new(*h)
	}
	return copied
}

// page writes the text format. Its writer remembers the first failure.
type page struct {
	*bufio.Writer
	workspace  string
	dimensions []string
}

func (p page) family(name, kind, help string) {
	_, _ = fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

// sample writes one line. more is a further label, with the comma before it.
func (p page) sample(name string, v values, more string, value any) {
	_, _ = io.WriteString(p, name+"{workspace="+quoted(p.workspace))
	for i, dimension := range p.dimensions {
		_, _ = io.WriteString(p, ","+labelName(dimension)+"="+quoted(v[i]))
	}
	_, _ = fmt.Fprintf(p, "%s} %v\n", more, value)
}

// quoted need not escape line breaks, which spend.Name keeps out of labels.
func quoted(value string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`) + `"`
}

// totals writes gauges. A better report or a new price can lower a total, which
// in a counter would pass for a restart, and so for the whole bill spent again.
func (p page) totals(s *series[spend.Totals]) {
	for _, gauge := range []struct {
		name, help string
		value      func(*spend.Totals) any
	}{
		{"gasto_cost_usd", "All spend so far.", func(t *spend.Totals) any { return t.Cost.Decimal() }},
		{"gasto_hidden_cost_usd", "The part of the spend that has no line in the clients' logs.", func(t *spend.Totals) any { return t.Hidden.Decimal() }},
		{"gasto_estimated_cost_usd", "The part of the spend whose price or usage is an estimate.", func(t *spend.Totals) any { return t.Estimated.Decimal() }},
		{"gasto_calls", "All calls so far.", func(t *spend.Totals) any { return t.Calls }},
		{"gasto_unpriced_calls", "The calls that have no price, and are missing from the spend.", func(t *spend.Totals) any { return t.UnpricedCalls }},
	} {
		p.family(gauge.name, "gauge", gauge.help)
		for _, v := range s.order {
			p.sample(gauge.name, v, "", gauge.value(s.held[v]))
		}
	}
	p.family("gasto_tokens", "gauge", "All tokens so far, in kinds that do not overlap.")
	for _, v := range s.order {
		u := s.held[v].Usage
		p.sample("gasto_tokens", v, `,kind="input"`, u.Input)
		p.sample("gasto_tokens", v, `,kind="cache_read"`, u.CacheRead)
		p.sample("gasto_tokens", v, `,kind="cache_write"`, u.CacheWrite())
		p.sample("gasto_tokens", v, `,kind="output"`, u.Output)
	}
}

func (p page) durations(s *series[histogram]) {
	const name = "gasto_call_duration_seconds"
	seconds := func(millis int64) string { return strconv.FormatFloat(float64(millis)/1000, 'f', -1, 64) }
	p.family(name, "histogram", "How long the calls took that reached this server since it started.")
	for _, v := range s.order {
		var count int64
		for i, n := range s.held[v].buckets {
			bound := "+Inf"
			count += n
			if i < len(bucketMillis) {
				bound = seconds(bucketMillis[i])
			}
			p.sample(name+"_bucket", v, `,le="`+bound+`"`, count)
		}
		p.sample(name+"_sum", v, "", seconds(s.held[v].sumMillis))
		p.sample(name+"_count", v, "", count)
	}
}

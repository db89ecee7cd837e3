package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	namespace = "gasto"
	// maxPendingBytes limits the lines that are waiting to be written.
	maxPendingBytes = 32 << 20
	// maxValueBytes is CloudWatch's limit on a dimension's value.
	maxValueBytes = 1024
)

// measure is one of the CloudWatch metrics. CloudWatch has no unit for money.
type measure struct{ name, unit string }

var measures = [...]measure{
	{"CostUSD", "None"}, {"Calls", "Count"},
	{"InputTokens", "Count"}, {"CacheReadTokens", "Count"}, {"CacheWriteTokens", "Count"}, {"OutputTokens", "Count"},
	{"UnpricedCalls", "Count"}, {"Latency", "Milliseconds"},
}

// emf writes a line for each call. If a call is corrected, it writes another line with
// the difference, so that CloudWatch's sums are right.
type emf struct {
	Options
	out io.Writer

	mutex   sync.Mutex
	series  workspaces[struct{}]
	pending []byte
	dropped int64
	// writing is closed when the latest write has ended, and writeErr is its error.
	writing  chan struct{}
	writeErr error
}

func (e *emf) observe(change meter.CallChange) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	seriesOf := func(call *spend.Call) values {
		v := e.valuesOf(&call.Labels)
		for i := range e.By {
			v[i] = dimensionValue(v[i])
		}
		v, _ = e.series.of(change.Workspace, e.Options).findOrAdd(v)
		return v
	}
	var none spend.Totals
	before := counted(change.Before)
	after := counted(change.After)
	// If the call is gone or has moved to another series, take it out of the old one.
	if before != none && (after == none || seriesOf(change.Before) != seriesOf(change.After)) {
		e.add(change.Workspace, seriesOf(change.Before), change.Before, before.Negated(), 0)
		before = none
	}
	if after != none {
		after.Add(before.Negated())
		e.add(change.Workspace, seriesOf(change.After), change.After, after, newLatency(change))
	}
}

func (e *emf) add(workspace string, v values, call *spend.Call, t spend.Totals, latencyMillis int64) {
	line := map[string]any{}
	var metrics []map[string]string
	u := t.Usage
	amounts := [len(measures)]int64{
		int64(t.Cost), t.Calls, u.Input, u.CacheRead, u.CacheWrite(), u.Output, t.UnpricedCalls, latencyMillis,
	}
	for i, amount := range amounts {
		if m := measures[i]; amount != 0 { // CloudWatch does not bill a metric that is never sent
			line[m.name] = amount
			metrics = append(metrics, map[string]string{"Name": m.name, "Unit": m.unit})
		}
	}
	switch {
	case len(metrics) == 0:
		return
	case len(e.pending) > maxPendingBytes:
		e.dropped++
		return
	case t.Cost != 0:
		line[measures[0].name] = t.Cost // as Money, which JSON writes in dollars
	}

	for name, id := range map[string]string{
		"run": call.Run.ID, "user": call.Labels[spend.User], "request_id": call.RequestID, "response_id": call.ResponseID,
		"purpose": call.Labels[spend.Purpose], "sources": call.Sources().String(),
	} {
		if id != "" {
			line[name] = id
		}
	}
	dimensions := []string{"workspace"}
	line["workspace"] = dimensionValue(workspace)
	for i, name := range e.By {
		line[labelName(name)] = v[i]
		dimensions = append(dimensions, labelName(name))
	}
	directive := map[string]any{"Namespace": namespace, "Dimensions": [][]string{dimensions}, "Metrics": metrics}
	line["_aws"] = map[string]any{"Timestamp": int64(call.At), "CloudWatchMetrics": []any{directive}}
	encoded, _ := json.Marshal(line) // this cannot fail for text and numbers
	e.pending = append(e.pending, encoded...)
	e.pending = append(e.pending, '\n')
}

// dimensionValue makes a value printable ASCII and not blank, as CloudWatch requires.
func dimensionValue(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return r > '~' }) {
		value = strings.Trim(strconv.QuoteToASCII(value), `"`)
	}
	return cmp.Or(strings.TrimSpace(value[:min(len(value), maxValueBytes)]), "none")
}

// flush writes the pending lines. Only one goroutine may call it at a time. It writes in
// the background, so that a stalled reader blocks neither the feed nor the server's exit.
func (e *emf) flush(ctx context.Context) error {
	if err := e.wait(ctx); err != nil {
		return err
	}
	e.mutex.Lock()
	lines := e.pending
	dropped := e.dropped
	e.pending = nil
	e.dropped = 0
	e.mutex.Unlock()
	if len(lines) == 0 {
		return nil
	}
	done := make(chan struct{})
	e.writing = done
	go func() {
		defer close(done)
		_, e.writeErr = e.out.Write(lines)
	}()
	if err := e.wait(ctx); err != nil {
		return err
	}
	if dropped > 0 {
		return fmt.Errorf("%d EMF lines were dropped, since standard output is read too slowly; "+
			"the bill itself is complete", dropped)
	}
	return nil
}

// wait waits for the write in progress, if there is one, and returns its error.
func (e *emf) wait(ctx context.Context) error {
	if e.writing == nil {
		return nil
	}
	select {
	case <-e.writing:
		e.writing = nil
		return e.writeErr
	case <-ctx.Done():
		return fmt.Errorf("EMF lines wait for standard output to be read: %w", ctx.Err())
	}
}

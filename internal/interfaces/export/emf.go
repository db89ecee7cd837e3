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
	// maxPendingBytes bounds the lines that wait for whoever reads them.
	maxPendingBytes = 32 << 20
	// maxValueBytes is CloudWatch's limit on a dimension's value.
	maxValueBytes = 1024
)

// measure is one of the metrics at CloudWatch, which has no unit for money.
type measure struct{ name, unit string }

var measures = [...]measure{
	{"CostUSD", "None"}, {"Calls", "Count"},
	{"InputTokens", "Count"}, {"CacheReadTokens", "Count"}, {"CacheWriteTokens", "Count"}, {"OutputTokens", "Count"},
	{"UnpricedCalls", "Count"}, {"Latency", "Milliseconds"},
}

// emf writes a line for each call, and a further one with the difference if the
// call is corrected, so that CloudWatch's sums come out right.
type emf struct {
	Options
	out io.Writer

	mutex    sync.Mutex
	admitted workspaces[struct{}]
	pending  []byte
	dropped  int64
	// writing is closed when the latest write has ended, and failure is its error.
	writing chan struct{}
	failure error
}

func (e *emf) observe(change meter.Change) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	place := func(call *spend.Call) values {
		v := e.valuesOf(&call.Labels)
		for i := range e.By {
			v[i] = dimensionValue(v[i])
		}
		v, _ = e.admitted.of(change.Workspace, e.Options).admit(v)
		return v
	}
	var none spend.Totals
	before := counted(change.Before)
	after := counted(change.After)
	if before != none && (after == none || place(change.Before) != place(change.After)) {
		e.add(change.Workspace, place(change.Before), change.Before, before.Negated(), 0)
		before = none
	}
	if after != none {
		after.Add(before.Negated())
		e.add(change.Workspace, place(change.After), change.After, after, newLatency(change))
	}
}

func (e *emf) add(workspace string, v values, call *spend.Call, t spend.Totals, latencyMillis int64) {
	line := map[string]any{}
	var metrics []map[string]string
	u := t.Usage
	for i, amount := range [len(measures)]int64{int64(t.Cost), t.Calls, u.Input, u.CacheRead, u.CacheWrite(), u.Output, t.UnpricedCalls, latencyMillis} {
		if m := measures[i]; amount != 0 { // a metric that is never sent is not billed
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
		line[measures[0].name] = t.Cost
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
		line[labelName(name)], dimensions = v[i], append(dimensions, labelName(name))
	}
	line["_aws"] = map[string]any{
		"Timestamp":         int64(call.At),
		"CloudWatchMetrics": []any{map[string]any{"Namespace": namespace, "Dimensions": [][]string{dimensions}, "Metrics": metrics}},
	}
	encoded, _ := json.Marshal(line) // it holds only text and numbers
	e.pending = append(append(e.pending, encoded...), '\n')
}

// dimensionValue makes a value printable ASCII and not blank, as CloudWatch wants.
func dimensionValue(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return r > '~' }) {
		value = strings.Trim(strconv.QuoteToASCII(value), `"`)
	}
	return cmp.Or(strings.TrimSpace(value[:min(len(value), maxValueBytes)]), "none")
}

// flush writes the lines that wait. It is for one goroutine at a time. A reader
// that has stopped reading holds up neither the feed nor the server's exit.
func (e *emf) flush(ctx context.Context) error {
	if err := e.wait(ctx); err != nil {
		return err
	}
	e.mutex.Lock()
	lines, dropped := e.pending, e.dropped
	e.pending, e.dropped = nil, 0
	e.mutex.Unlock()
	if len(lines) == 0 {
		return nil
	}
	done := make(chan struct{})
	e.writing = done
	go func() {
		defer close(done)
		_, e.failure = e.out.Write(lines)
	}()
	if err := e.wait(ctx); err != nil {
		return err
	}
	if dropped > 0 {
		return fmt.Errorf("%d EMF lines were dropped, since standard output is read too slowly; the bill itself is whole", dropped)
	}
	return nil
}

// wait returns the outcome of the write under way, if there is one.
func (e *emf) wait(ctx context.Context) error {
	if e.writing == nil {
		return nil
	}
	select {
	case <-e.writing:
		e.writing = nil
		return e.failure
	case <-ctx.Done():
		return fmt.Errorf("EMF lines wait for standard output to be read: %w", ctx.Err())
	}
}

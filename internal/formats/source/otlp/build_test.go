package otlp

import (
	"encoding/binary"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gasto-dev/gasto/internal/spend"
)

type attributes = map[string]any

var (
	noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	now  = spend.InstantOf(noon.Add(time.Hour))
)

func put(into pcommon.Map, from attributes) {
	for key, value := range from {
		if err := into.PutEmpty(key).FromRaw(value); err != nil {
			panic(err)
		}
	}
}

// logsOf returns events that are a second apart.
func logsOf(resource attributes, events ...attributes) plog.Logs {
	logs := plog.NewLogs()
	group := logs.ResourceLogs().AppendEmpty()
	put(group.Resource().Attributes(), resource)
	records := group.ScopeLogs().AppendEmpty().LogRecords()
	for i, event := range events {
		record := records.AppendEmpty()
		record.SetTimestamp(pcommon.NewTimestampFromTime(noon.Add(time.Duration(i) * time.Second)))
		put(record.Attributes(), event)
	}
	return logs
}

var claudeCode = attributes{"service.name": "claude-code"}

// request returns a call of Claude Code that costs $0.006 at list prices.
func request(more attributes) attributes {
	event := attributes{"event.name": "api_request", "session.id": "s", "model": "claude-opus-5-5", "input_tokens": 1000, "output_tokens": 100}
	for key, value := range more {
		event[key] = value
	}
	return event
}

// testSpan lasts a second from its start, which counts seconds from noon.
type testSpan struct {
	id, parent, start int
	scope, name       string
	attributes        attributes
}

func tracesOf(service string, spans ...testSpan) ptrace.Traces {
	idOf := func(n int) (id pcommon.SpanID) {
		binary.BigEndian.PutUint64(id[:], uint64(n))
		return id
	}
	traces := ptrace.NewTraces()
	group := traces.ResourceSpans().AppendEmpty()
	group.Resource().Attributes().PutStr("service.name", service)
	for _, s := range spans {
		scope := group.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(s.scope)
		span, start := scope.Spans().AppendEmpty(), noon.Add(time.Duration(s.start)*time.Second)
		span.SetTraceID(pcommon.TraceID{1})
		span.SetName(s.name)
		span.SetSpanID(idOf(s.id))
		span.SetParentSpanID(idOf(s.parent))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Second)))
		put(span.Attributes(), s.attributes)
	}
	return traces
}

func chat(input int) attributes {
	return attributes{"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": input}
}

func only(t *testing.T, d Delivery) *spend.Sighting {
	t.Helper()
	if len(d.Sightings) != 1 || d.Rejected != 0 {
		t.Fatalf("got %d calls and %d rejected (%s), want one call", len(d.Sightings), d.Rejected, d.Reason)
	}
	return d.Sightings[0]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

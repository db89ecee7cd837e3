package otlp

import (
	"bytes"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/sourcetest"
)

const (
	seedLogs = `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"claude-code"}},` +
		`{"key":"team","value":{"stringValue":"a"}}]},"scopeLogs":[{"logRecords":[{"timeUnixNano":"1796119200000000000",` +
		`"body":{"stringValue":"claude_code.api_request"},"attributes":[{"key":"event.name","value":{"stringValue":"api_request"}},` +
		`{"key":"session.id","value":{"stringValue":"s"}},{"key":"model","value":{"stringValue":"claude-sonnet-4-6"}},` +
		`{"key":"input_tokens","value":{"intValue":"10"}},{"key":"output_tokens","value":{"stringValue":"5"}},` +
		`{"key":"duration_ms","value":{"intValue":"900"}},{"key":"cost_usd","value":{"doubleValue":0.5}}]}]}]}]}`
	seedTraces = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef",` +
		`"parentSpanId":"1123456789abcdef","name":"chat","startTimeUnixNano":"1796119200000000000","endTimeUnixNano":"1796119201000000000",` +
		`"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.request.model","value":{"stringValue":"gpt-5"}},` +
		`{"key":"gen_ai.usage.input_tokens","value":{"intValue":"10"}},{"key":"gen_ai.usage.output_tokens","value":{"intValue":"5"}}]}]}]}]}`
	seedNow = spend.Instant(1796119300000)
)

// seedBodies returns logs and traces in JSON, and then the same in protobuf.
func seedBodies(f *testing.F) [][]byte {
	f.Helper()
	logs, logsErr := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(seedLogs))
	traces, tracesErr := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(seedTraces))
	if logsErr != nil || tracesErr != nil {
		f.Fatal(logsErr, tracesErr)
	}
	packedLogs, _ := new(plog.ProtoMarshaler).MarshalLogs(logs) // neither can fail
	packedTraces, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	return [][]byte{[]byte(seedLogs), []byte(seedTraces), packedLogs, packedTraces}
}

func FuzzDecode(f *testing.F) {
	signals := []Signal{SignalLogs, SignalTraces, SignalLogs, SignalTraces, SignalMetrics, SignalMetrics}
	encodings := []Encoding{JSON, JSON, Protobuf, Protobuf, JSON, Protobuf}
	decode := func(form uint8, body []byte) (Delivery, error) {
		return Decode(signals[form%6], encodings[form%6], body, seedNow)
	}
	for i, body := range seedBodies(f) {
		if d, err := decode(uint8(i), body); len(d.Sightings) != 1 {
			f.Fatalf("seed %d has no call: %+v, %v", i, d, err)
		}
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, form uint8, body []byte) {
		if d, err := decode(form, body); err == nil {
			sourcetest.WantSound(t, d.Batch)
		}
	})
}

func FuzzFile(f *testing.F) {
	for _, body := range seedBodies(f) {
		f.Add(body)
		f.Add(append([]byte{0, 0, byte(len(body) >> 8), byte(len(body))}, body...))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if !IsFile(file) {
			return
		}
		_ = ReadFile(bytes.NewReader(file), func(batch spend.Batch) error { // a refusal is an answer too
			sourcetest.WantSound(t, batch)
			return nil
		}, func(int64, error) {})
	})
}

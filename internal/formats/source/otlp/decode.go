package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Signal is a kind of telemetry, by the last part of its path.
type Signal string

// The signals.
const (
	SignalLogs    Signal = "logs"
	SignalTraces  Signal = "traces"
	SignalMetrics Signal = "metrics"
)

// Encoding is the form of a body.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "protobuf"
	JSON     Encoding = "JSON"
)

// Decode reads the decompressed body of an export request. Any error is the sender's
// fault. It never quotes the body, and wraps ErrTooLarge if a size limit was exceeded.
// The delivery does not retain the body.
func Decode(signal Signal, encoding Encoding, body []byte, now spend.Instant) (Delivery, error) {
	if len(body) == 0 || encoding == JSON && len(bytes.TrimSpace(body)) == 0 {
		return Delivery{}, nil
	}
	if err := checkSize(encoding, body); err != nil {
		return Delivery{}, err
	}
	if encoding == JSON {
		if sent := jsonSignal(body); sent != "" && sent != signal {
			return Delivery{}, fmt.Errorf("these are %s, not %s; send them to /v1/%[1]s", sent, signal)
		}
	}
	d, err := unmarshal(signal, encoding, body, now)
	if err == nil {
		return d, nil
	}

	// The decoder's own errors quote the body, and so perhaps a prompt.
	fault := "check the exporter's protocol and the path that it sends to"
	if encoding == JSON {
		fault = "a field has the wrong type; ids are hex, and times and kinds are numbers"
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &struct{}{})); ok {
			fault = fmt.Sprintf("it goes wrong at byte %d", syntax.Offset)
		}
	}
	return Delivery{}, fmt.Errorf("not OTLP %s in %s: %s", signal, encoding, fault)
}

func unmarshal(signal Signal, encoding Encoding, body []byte, now spend.Instant) (Delivery, error) {
	// The protobuf decoder would read most plain text as unknown fields, and so as an empty request.
	if encoding == Protobuf && body[0] != firstField {
		return Delivery{}, errNotOTLP
	}
	decoders := unmarshalers[encoding]
	switch signal {
	case SignalLogs:
		logs, err := decoders.logs.UnmarshalLogs(body)
		if err != nil {
			return Delivery{}, err
		}
		return Logs(logs, now), nil
	case SignalTraces:
		traces, err := decoders.traces.UnmarshalTraces(body)
		if err != nil {
			return Delivery{}, err
		}
		return Traces(traces, now), nil
	default:
		metrics, err := decoders.metrics.UnmarshalMetrics(body)
		if err != nil {
			return Delivery{}, err
		}
		return Metrics(metrics, now), nil
	}
}

var unmarshalers = map[Encoding]struct {
	logs    plog.Unmarshaler
	traces  ptrace.Unmarshaler
	metrics pmetric.Unmarshaler
}{
	Protobuf: {&plog.ProtoUnmarshaler{}, &ptrace.ProtoUnmarshaler{}, &pmetric.ProtoUnmarshaler{}},
	JSON:     {&plog.JSONUnmarshaler{}, &ptrace.JSONUnmarshaler{}, &pmetric.JSONUnmarshaler{}},
}

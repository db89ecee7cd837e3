package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

// madeBody is a request's body that is too long for the script. Those that
// report calls have a batch of new ones.
type madeBody struct {
	contentType string
	make        func(*stage) ([]byte, error)
}

var madeBodies = map[string]*madeBody{
	"@chat":    {"application/json", func(*stage) ([]byte, error) { return chatRequest(1000, false), nil }},
	"@parcel":  {"application/octet-stream", (*stage).parcel},
	"@logs":    {protobuf, (*stage).logs},
	"@traces":  {protobuf, (*stage).traces},
	"@metrics": {protobuf, (*stage).metrics},
}

func (st *stage) parcel() ([]byte, error) {
	st.team.batch = spend.Batch{}
	st.team.converse(spend.Logs, st.team.runOf("laptop", 0), batchCalls)
	lines, err := syncformat.Lines(st.team.batch)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, errWrite := packer.Write(bytes.Join(lines, nil))
	err = errors.Join(err, errWrite, packer.Close())
	return packed.Bytes(), err
}

func (st *stage) logs() ([]byte, error) {
	body := bytes.Clone(st.telemetry.template)
	st.telemetry.fill(body)
	return body, nil
}

func (st *stage) traces() ([]byte, error) {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "assistant")
	spans := resource.ScopeSpans().AppendEmpty().Spans()
	now := time.Now()
	traceID := pcommon.TraceID([]byte(st.team.id()))
	for range batchCalls {
		span := spans.AppendEmpty()
		span.SetTraceID(traceID)
		span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, st.team.Uint64())))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(now.Add(-time.Second)))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(now))
		a := span.Attributes()
		a.PutStr("gen_ai.operation.name", "chat")
		a.PutStr("gen_ai.request.model", "gpt-4o-mini")
		a.PutInt("gen_ai.usage.input_tokens", 200+st.team.Int64N(2000))
		a.PutInt("gen_ai.usage.output_tokens", 20)
	}
	return (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
}

func (st *stage) metrics() ([]byte, error) {
	metrics := pmetric.NewMetrics()
	resource := metrics.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "claude-code")
	metric := resource.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("claude_code.cost.usage")
	metric.SetEmptySum().DataPoints().AppendEmpty().SetDoubleValue(0.01)
	return (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics)
}

// overHTTP2 speaks it without TLS, as gRPC exporters do on loopback.
var overHTTP2 = func() *http.Client {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Client{Transport: &http.Transport{Protocols: &protocols}}
}()

func grpcMessage(body []byte) []byte {
	const uncompressed = 0
	return append(binary.BigEndian.AppendUint32([]byte{uncompressed}, uint32(len(body))), body...)
}

package otlp

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"

	"github.com/gasto-dev/gasto/internal/spend"
)

// field wraps a message as a field of another.
func field(number byte, message []byte) []byte {
	return append(binary.AppendUvarint([]byte{number<<3 | wireBytes}, uint64(len(message))), message...)
}

func TestBadBodiesAreRefusedWithoutBeingQuoted(t *testing.T) {
	records := func(list string) string { return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + list + `]}]}]}` }
	var nested []byte
	for range 2000 {
		nested = field(5, field(1, nested))
	}
	for name, c := range map[string]struct {
		encoding   Encoding
		body, want string
	}{
		"deep JSON":      {JSON, records(`{"body":` + strings.Repeat(`{"arrayValue":{"values":[`, 1e6)), "nested"},
		"deep arrays":    {JSON, `{"said":` + strings.Repeat(`[`, 1e6), "nested"},
		"deep protobuf":  {Protobuf, string(field(1, field(2, field(2, field(5, nested))))), "not OTLP logs"},
		"empty objects":  {JSON, records(strings.Repeat("{},", maxRecords) + "{}"), "too large"},
		"nulls":          {JSON, records(strings.Repeat("null,", maxRecords) + "{}"), "too large"},
		"empty messages": {Protobuf, string(field(1, field(2, bytes.Repeat(field(2, nil), maxRecords)))), "too large"},
		"two requests":   {JSON, records("") + "\n" + records(""), "one request"},
		"cut short":      {JSON, records(`{"body":{"stringValue":"said`), "cut short"},
		"broken":         {JSON, records(`{"body" "said"}`), "byte 55"},
		"wrong type":     {JSON, records(`{"timeUnixNano":"said"}`), "wrong type"},
		"another signal": {JSON, `{"resourceSpans":[]}`, "/v1/traces"},
		"text":           {Protobuf, "said in plain words", "not OTLP logs"},
	} {
		_, err := Decode(SignalLogs, c.encoding, []byte(c.body), now)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "said") || errors.Is(err, ErrTooLarge) != (c.want == "too large") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBracketsInTextAreText(t *testing.T) {
	logs := logsOf(claudeCode, request(attributes{"prompt": strings.Repeat(`{["\`, 200_000)}))
	only(t, must(Decode(SignalLogs, JSON, must((&plog.JSONMarshaler{}).MarshalLogs(logs)), now)))
	only(t, must(Decode(SignalLogs, Protobuf, must((&plog.ProtoMarshaler{}).MarshalLogs(logs)), now)))
}

func TestFiles(t *testing.T) {
	logs, traces := logsOf(claudeCode, request(nil)), tracesOf("app", testSpan{id: 1, attributes: chat(5)})
	logsJSON, tracesJSON := string(must((&plog.JSONMarshaler{}).MarshalLogs(logs))), string(must((&ptrace.JSONMarshaler{}).MarshalTraces(traces)))
	logsProto, tracesProto := must((&plog.ProtoMarshaler{}).MarshalLogs(logs)), must((&ptrace.ProtoMarshaler{}).MarshalTraces(traces))
	lines := logsJSON + "\n" + `{"resourceMetrics":[]}` + "\n" + tracesJSON + "\n"
	frame := func(body []byte) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(body)))) + string(body)
	}
	zip := must(zstd.NewWriter(nil))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(logsJSON), "", "  "); err != nil {
		t.Fatal(err)
	}

	for name, c := range map[string]struct {
		file    string
		calls   int
		skipped []int64
	}{
		"lines":             {lines, 2, nil},
		"saved on Windows":  {must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(lines, "\n", "\r\n"))), 2, nil},
		"a mark and blanks": {"\uFEFF\n\n" + logsJSON + "\n\n" + tracesJSON, 2, nil},
		"bad lines":         {lines + "oops\n" + logsJSON[:99] + "\n" + logsJSON, 3, []int64{4, 5}},
		"indented":          {indented.String() + "\n" + indented.String(), 2, nil},
		"indented and cut":  {indented.String() + "\n" + indented.String()[:99], 1, []int64{2}},
		"frames":            {frame(logsProto) + frame(tracesProto), 2, nil},
		"compressed frames": {frame(zip.EncodeAll(tracesProto, nil)) + frame(zip.EncodeAll([]byte(logsJSON), nil)), 2, nil},
		"frames cut short":  {frame(logsProto) + frame(tracesProto)[:20], 1, []int64{2}},
		"a body of logs":    {string(logsProto), 1, nil},
		"a body of traces":  {string(tracesProto), 1, nil},
	} {
		var calls int
		var skipped []int64
		err := ReadFile(strings.NewReader(c.file),
			func(batch spend.Batch) error { calls += len(batch.Sightings); return nil },
			func(line int64, _ error) { skipped = append(skipped, line) })
		if known := IsFile([]byte(c.file[:101])); err != nil || !known || calls != c.calls || !slices.Equal(skipped, c.skipped) {
			t.Errorf("%s: known %t, %d calls, skipped %v, %v", name, known, calls, skipped, err)
		}
	}

	for _, other := range []string{"", strings.Repeat("\n", 40), "\nid,model\n1,m\n", `{"type":"user","resourceLogs":[]}`, "\x00\x00\x00\x18ftypmp42"} {
		if IsFile([]byte(other)) {
			t.Errorf("%q passes for OTLP", other)
		}
	}
}

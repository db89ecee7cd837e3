package receiver

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"

	// linger is how long a sender that was refused may go on sending.
	linger = 5 * time.Second
)

// overHTTP is OTLP/HTTP. It answers in the request's own encoding.
type overHTTP struct{}

func encodingOf(r *http.Request) (encoding otlp.Encoding, known bool) {
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case protobufType, "application/protobuf":
		return otlp.Protobuf, true
	default:
		return otlp.JSON, mediaType == jsonType
	}
}

func (overHTTP) read(r *http.Request, claim *claim) ([]byte, otlp.Encoding, error) {
	encoding, known := encodingOf(r)
	if !known {
		return nil, "", refusal{http.StatusUnsupportedMediaType, "set Content-Type to " + protobufType + " or " + jsonType}
	}
	packed, err := isGzip(r.Header.Get("Content-Encoding"))
	if err != nil {
		return nil, "", err
	}
	body, err := readBody(r.Body, r.ContentLength, claim)
	if err == nil && packed {
		body, err = inflate(body, claim)
	}
	return body, encoding, err
}

func (overHTTP) accept(w http.ResponseWriter, r *http.Request, receipt receipt) {
	answer := map[string]any{}
	if receipt.message != "" {
		rejected := map[otlp.Signal]string{
			otlp.SignalLogs: "rejectedLogRecords", otlp.SignalTraces: "rejectedSpans", otlp.SignalMetrics: "rejectedDataPoints",
		}[receipt.signal]
		answer["partialSuccess"] = map[string]string{rejected: strconv.FormatInt(receipt.rejected, 10), "errorMessage": receipt.message}
	}
	reply(w, r, http.StatusOK, receipt.protobuf(), answer)
}

func (overHTTP) refuse(w http.ResponseWriter, r *http.Request, why refusal) {
	if why.retryable() {
		w.Header().Set("Retry-After", "1")
	}
	// Many senders read no answer until they have sent it all, and would take a
	// closed connection for a reason to try again. So the rest is let in, unkept.
	control := http.NewResponseController(w)
	lingers := r.ProtoMajor == 1 && control.EnableFullDuplex() == nil && control.SetReadDeadline(time.Now().Add(linger)) == nil
	if lingers {
		w.Header().Set("Connection", "close")
	}
	reply(w, r, why.status, why.protobuf(), map[string]any{"code": why.code(), "message": why.message})
	if lingers && control.Flush() == nil {
		_, _ = io.Copy(io.Discard, r.Body) // until it ends, or the time does
	}
}

func reply(w http.ResponseWriter, r *http.Request, status int, asProtobuf []byte, asJSON map[string]any) {
	mediaType, body := protobufType, asProtobuf
	if encoding, _ := encodingOf(r); encoding == otlp.JSON {
		mediaType = jsonType
		body, _ = json.Marshal(asJSON) // it holds only text and numbers
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a sender that has left will send the same again
}

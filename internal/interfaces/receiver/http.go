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

	// linger is how long a rejected sender may go on sending its body.
	linger = 5 * time.Second
)

// httpTransport is OTLP/HTTP. It answers in the request's own encoding.
type httpTransport struct{}

func encodingOf(r *http.Request) (encoding otlp.Encoding, known bool) {
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case protobufType, "application/protobuf":
		return otlp.Protobuf, true
	default:
		return otlp.JSON, mediaType == jsonType
	}
}

func (httpTransport) read(r *http.Request, memory *reservation) ([]byte, otlp.Encoding, error) {
	encoding, known := encodingOf(r)
	if !known {
		const message = "set Content-Type to " + protobufType + " or " + jsonType
		return nil, "", exportError{http.StatusUnsupportedMediaType, message}
	}
	compressed, err := isGzip(r.Header.Get("Content-Encoding"))
	if err != nil {
		return nil, "", err
	}
	body, err := readBody(r.Body, r.ContentLength, memory)
	if err == nil && compressed {
		body, err = inflate(body, memory)
	}
	return body, encoding, err
}

func (httpTransport) accept(w http.ResponseWriter, r *http.Request, result partialSuccess) {
	answer := map[string]any{}
	if result.message != "" {
		rejected := map[otlp.Signal]string{
			otlp.SignalLogs: "rejectedLogRecords", otlp.SignalTraces: "rejectedSpans", otlp.SignalMetrics: "rejectedDataPoints",
		}[result.signal]
		answer["partialSuccess"] = map[string]string{
			rejected: strconv.FormatInt(result.rejected, 10), "errorMessage": result.message,
		}
	}
	reply(w, r, http.StatusOK, result.protobuf(), answer)
}

func (httpTransport) reject(w http.ResponseWriter, r *http.Request, failure exportError) {
	if failure.retryable() {
		w.Header().Set("Retry-After", "1")
	}
	// Many senders read no response until they have sent the whole body, and would retry
	// if the connection closed first. So the rest of the body is read and discarded.
	control := http.NewResponseController(w)
	lingers := r.ProtoMajor == 1 && control.EnableFullDuplex() == nil &&
		control.SetReadDeadline(time.Now().Add(linger)) == nil
	if lingers {
		w.Header().Set("Connection", "close")
	}
	reply(w, r, failure.status, failure.protobuf(), map[string]any{"code": failure.grpcCode(), "message": failure.message})
	if lingers && control.Flush() == nil {
		_, _ = io.Copy(io.Discard, r.Body) // until the body ends or the deadline passes
	}
}

func reply(w http.ResponseWriter, r *http.Request, status int, asProtobuf []byte, asJSON map[string]any) {
	mediaType := protobufType
	body := asProtobuf
	if encoding, _ := encodingOf(r); encoding == otlp.JSON {
		mediaType = jsonType
		body, _ = json.Marshal(asJSON) // it holds only text and numbers
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a sender that has disconnected will resend
}

package receiver

import (
	"encoding/binary"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
)

// grpcTransport is OTLP/gRPC. An export is one message each way, which is plain HTTP/2 with a
// five-byte prefix and a trailer. Implementing that here lets both transports share one port,
// one key check and one memory budget, and keeps a gRPC library out of the binary.
type grpcTransport struct{}

const (
	grpcType = "application/grpc"
	// prefixBytes is a flag for compression, and the length of the message.
	prefixBytes = 5
)

func (grpcTransport) read(r *http.Request, memory *reservation) ([]byte, otlp.Encoding, error) {
	if mediaType := r.Header.Get("Content-Type"); strings.TrimSuffix(mediaType, "+proto") != grpcType {
		return nil, "", exportError{
			http.StatusUnsupportedMediaType,
			"this path takes gRPC; OTLP over HTTP goes to /v1/logs, /v1/traces and /v1/metrics",
		}
	}
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(r.Body, prefix[:]); err != nil {
		return nil, "", errCutShort
	}
	body, err := readBody(r.Body, int64(binary.BigEndian.Uint32(prefix[1:])), memory)
	if err != nil {
		return nil, "", err
	}
	if n, _ := io.ReadFull(r.Body, make([]byte, 1)); n > 0 {
		return nil, "", exportError{http.StatusBadRequest, "an export is one message, and this has more"}
	}
	if prefix[0] == 0 { // not compressed
		return body, otlp.Protobuf, nil
	}
	if _, err := isGzip(r.Header.Get("Grpc-Encoding")); err != nil {
		return nil, "", err
	}
	body, err = inflate(body, memory)
	return body, otlp.Protobuf, err
}

func (grpcTransport) accept(w http.ResponseWriter, _ *http.Request, result partialSuccess) {
	message := result.protobuf()
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Trailer", "Grpc-Status")
	w.Header()["Content-Length"] = nil // with a length, some clients stop reading before the trailer
	prefix := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))
	_, _ = w.Write(append(prefix, message...)) // a sender that has disconnected will resend
	w.Header().Set("Grpc-Status", "0")
}

func (grpcTransport) reject(w http.ResponseWriter, r *http.Request, failure exportError) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), grpcType) {
		httpTransport{}.reject(w, r, failure) // a client that is not gRPC would take status 200 for success
		return
	}
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	w.Header().Set("Grpc-Status", strconv.Itoa(int(failure.grpcCode())))
	w.Header().Set("Grpc-Message", url.PathEscape(failure.message))
	w.WriteHeader(http.StatusOK)
}

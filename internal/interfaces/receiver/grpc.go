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

// overGRPC is OTLP/gRPC. An export is one message each way, which is HTTP/2
// with a five-byte prefix and a trailer. Speaking it here keeps one port, one
// check of keys and one budget of memory, and a gRPC server out of every command.
type overGRPC struct{}

const (
	grpcType = "application/grpc"
	// prefixBytes is a flag for compression, and the length of the message.
	prefixBytes = 5
)

func (overGRPC) read(r *http.Request, claim *claim) ([]byte, otlp.Encoding, error) {
	if mediaType := r.Header.Get("Content-Type"); strings.TrimSuffix(mediaType, "+proto") != grpcType {
		return nil, "", refusal{http.StatusUnsupportedMediaType, "this path takes gRPC; OTLP over HTTP goes to /v1/logs, /v1/traces and /v1/metrics"}
	}
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(r.Body, prefix[:]); err != nil {
		return nil, "", errCutShort
	}
	body, err := readBody(r.Body, int64(binary.BigEndian.Uint32(prefix[1:])), claim)
	if err != nil {
		return nil, "", err
	}
	if n, _ := io.ReadFull(r.Body, make([]byte, 1)); n > 0 {
		return nil, "", refusal{http.StatusBadRequest, "an export is one message, and this has more"}
	}
	if prefix[0] != 0 {
		if _, err = isGzip(r.Header.Get("Grpc-Encoding")); err == nil {
			body, err = inflate(body, claim)
		}
	}
	return body, otlp.Protobuf, err
}

func (overGRPC) accept(w http.ResponseWriter, _ *http.Request, receipt receipt) {
	message := receipt.protobuf()
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Trailer", "Grpc-Status")
	w.Header()["Content-Length"] = nil // some clients would stop at it, short of the trailer
	// A sender that has left will send the same again.
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))
	w.Header().Set("Grpc-Status", "0")
}

func (overGRPC) refuse(w http.ResponseWriter, r *http.Request, why refusal) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), grpcType) {
		overHTTP{}.refuse(w, r, why) // whoever this is would take a 200 for success
		return
	}
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	w.Header().Set("Grpc-Status", strconv.Itoa(int(why.code())))
	w.Header().Set("Grpc-Message", url.PathEscape(why.message))
	w.WriteHeader(http.StatusOK)
}

package receiver

import (
	"encoding/binary"
	"net/http"
)

// The gRPC status codes, which OTLP uses over HTTP too.
const (
	codeInvalidArgument   = 3
	codePermissionDenied  = 7
	codeResourceExhausted = 8
	codeUnimplemented     = 12
	codeUnavailable       = 14
	codeUnauthenticated   = 16
)

func (r exportError) grpcCode() uint64 {
	switch r.status {
	case http.StatusUnauthorized:
		return codeUnauthenticated
	case http.StatusForbidden:
		return codePermissionDenied
	case http.StatusRequestEntityTooLarge:
		return codeResourceExhausted
	case http.StatusUnsupportedMediaType:
		return codeUnimplemented
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return codeUnavailable // exporters do not retry RESOURCE_EXHAUSTED
	}
	return codeInvalidArgument
}

func (r exportError) retryable() bool { return r.grpcCode() == codeUnavailable }

// protobuf returns a google.rpc.Status.
func (r exportError) protobuf() []byte { return numberAndText(r.grpcCode(), r.message) }

// protobuf returns the response to an export, whose encoding is the same for all signals.
func (r partialSuccess) protobuf() []byte {
	if r.message == "" {
		return nil
	}
	return appendField(nil, 1, numberAndText(uint64(r.rejected), r.message))
}

// numberAndText encodes a message whose first field is a number and whose second is
// a string. Both a status and a partial success have that layout.
func numberAndText(number uint64, text string) []byte {
	message := binary.AppendUvarint([]byte{1 << 3}, number)
	return appendField(message, 2, []byte(text))
}

func appendField(message []byte, field byte, value []byte) []byte {
	const lengthDelimited = 2
	message = append(message, field<<3|lengthDelimited)
	message = binary.AppendUvarint(message, uint64(len(value)))
	return append(message, value...)
}

package receiver

import (
	"encoding/binary"
	"net/http"
)

// The codes of gRPC, which OTLP uses over HTTP too.
const (
	codeInvalidArgument   = 3
	codePermissionDenied  = 7
	codeResourceExhausted = 8
	codeUnimplemented     = 12
	codeUnavailable       = 14
	codeUnauthenticated   = 16
)

func (r refusal) code() uint64 {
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
		return codeUnavailable // exporters do not retry an exhausted resource
	}
	return codeInvalidArgument
}

func (r refusal) retryable() bool { return r.code() == codeUnavailable }

// protobuf returns a google.rpc.Status.
func (r refusal) protobuf() []byte { return numberAndText(r.code(), r.message) }

// protobuf returns the answer to an export, which has one form for all signals.
func (r receipt) protobuf() []byte {
	if r.message == "" {
		return nil
	}
	return appendField(nil, 1, numberAndText(uint64(r.rejected), r.message))
}

// numberAndText returns a message whose first field is a number and whose
// second is text, as both a status and a partial success are.
func numberAndText(number uint64, text string) []byte {
	return appendField(binary.AppendUvarint([]byte{1 << 3}, number), 2, []byte(text))
}

func appendField(message []byte, field byte, value []byte) []byte {
	const lengthDelimited = 2
	return append(binary.AppendUvarint(append(message, field<<3|lengthDelimited), uint64(len(value))), value...)
}

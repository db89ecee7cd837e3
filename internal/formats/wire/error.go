package wire

import (
	"encoding/json"
	"net/http"

	"github.com/gasto-dev/gasto/internal/spend"
)

// RefusalKind is why the gateway answers a request itself.
type RefusalKind uint8

// The kinds of error. Only the last two are worth retrying.
const (
	OverLimit RefusalKind = iota
	Unauthorized
	BadRequest
	TooLarge
	Unavailable
	BadGateway

	// RefusalKinds is the length of a table with an entry for each kind.
	RefusalKinds
)

// Refusal is an error that the gateway returns in place of the provider's reply.
type Refusal struct {
	Kind    RefusalKind
	Message string
}

func (r Refusal) permanent() bool { return r.Kind < Unavailable }

// Status returns the HTTP status that makes a client react correctly:
// it should stop on a permanent error, and retry on a temporary one.
func (r Refusal) Status(client string) int {
	switch traits := spend.TraitsOf(client); {
	case traits.RetriesUnlessBadRequest && r.permanent():
		return http.StatusBadRequest
	case traits.SwitchesModelOnBadRequest && r.Kind == BadRequest:
		return http.StatusPaymentRequired
	}
	return [RefusalKinds]int{
		OverLimit:    http.StatusPaymentRequired,
		Unauthorized: http.StatusUnauthorized,
		BadRequest:   http.StatusBadRequest,
		TooLarge:     http.StatusRequestEntityTooLarge,
		Unavailable:  http.StatusServiceUnavailable,
		BadGateway:   http.StatusBadGateway,
	}[r.Kind]
}

// Encode returns the response header, and shape as the JSON body.
func (r Refusal) Encode(shape map[string]any) (http.Header, []byte) {
	header := http.Header{"Content-Type": {"application/json"}}
	if r.permanent() {
		header.Set("X-Should-Retry", "false")
	}
	body, _ := json.Marshal(shape) // strings and numbers cannot fail
	return header, body
}

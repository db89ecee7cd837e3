package wire

import (
	"encoding/json"
	"net/http"

	"github.com/gasto-dev/gasto/internal/spend"
)

// RefusalKind is why the gateway answers in the provider's place.
type RefusalKind uint8

// The kinds. Only the last two are worth another try.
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

// Refusal is the gateway's own answer to a request.
type Refusal struct {
	Kind    RefusalKind
	Message string
}

func (r Refusal) final() bool { return r.Kind < Unavailable }

// Status returns the status on which the sender of header does the right
// thing: stops, or for a passing fault tries again.
func (r Refusal) Status(header http.Header) int {
	switch client := ClientOf(header); {
	case client == spend.Codex && r.final():
		return http.StatusBadRequest // it sends a request six times on 402 or 403
	case client == spend.ClaudeCode && r.Kind == BadRequest:
		return http.StatusPaymentRequired // on 400 or 403 it moves to older models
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

// Encode returns the header and the body of a refusal in a provider's shape.
func (r Refusal) Encode(shape map[string]any) (http.Header, []byte) {
	header := http.Header{"Content-Type": {"application/json"}}
	if r.final() {
		header.Set("X-Should-Retry", "false")
	}
	body, _ := json.Marshal(shape) // strings and numbers cannot fail
	return header, body
}

// Package wire holds what the providers' HTTP APIs have in common. It does no I/O.
//
// Start with Format, which each provider's package implements. A Format
// classifies a path as a Route, parses a body into a Request (which bounds the
// call's cost), and reads the reply into a Result (the usage to book).
// RequestBuilder and Answer are the shared parts that do those last two jobs.
package wire

import (
	"errors"
	"net/http"
)

// Format is one provider's API.
type Format interface {
	// Route classifies a request by the part of its path after the provider's name.
	Route(method, escapedPath string) Route
	// Request parses the decompressed body of a Metered route. An error is the
	// caller's fault, and its text is meant for the caller.
	Request(route Route, header http.Header, body []byte) (Request, error)
	// Reply returns a reader for the upstream's reply. It does not retain request.Body.
	// If no reply came, Reply(request, http.StatusOK, nil).Result() estimates the usage.
	Reply(request *Request, status int, header http.Header) ReplyReader
	// EncodeError encodes r in the provider's error format. The client is the
	// coding agent that gets the error, or "" for any other program.
	EncodeError(r GatewayError, client string) (status int, h http.Header, body []byte)
	// Authorize replaces whatever credentials r has with c. Call it last, once
	// the URL and the body are final, since a signature covers both.
	Authorize(r *http.Request, body []byte, c Credentials) error
}

// Credentials are the server's own credentials for one provider.
type Credentials struct {
	Key string

	// Where there is no Key, Bedrock signs with these.
	AccessKeyID, SecretAccessKey, SessionToken, Region string
}

// ErrNoKey says that there is nothing to authorize a request with.
var ErrNoKey = errors.New("the server has no key for this provider")

// SetKey sets the named header of r to scheme+key, and removes all other credentials.
func SetKey(r *http.Request, name, scheme, key string) error {
	if key == "" {
		return ErrNoKey
	}
	ClearKeys(r.Header)
	r.Header.Set(name, scheme+key)
	return nil
}

// ClearKeys removes every header in which a provider's SDK puts credentials.
func ClearKeys(header http.Header) {
	for _, name := range [...]string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Amz-Security-Token"} {
		delete(header, name)
	}
}

// Package wire holds what the providers' formats have in common: the values
// that the gateway works with, and the parts that each format is built from.
// It is pure: bytes in, values out.
package wire

import (
	"errors"
	"net/http"
)

// Format is one provider's way of asking and answering.
type Format interface {
	// Route sorts a request by its path after the provider's name.
	Route(method, escapedPath string) Route
	// Request reads the decoded body of a Metered route. An error is the
	// caller's fault, and is worded for it.
	Request(route Route, header http.Header, body []byte) (Request, error)
	// Reply starts on the upstream's answer, and keeps no hold on request.Body.
	// Where no answer came, Reply(request, http.StatusOK, nil).Result() is the guess.
	Reply(request *Request, status int, header http.Header) Reply
	// Refusal words r as the provider would, for the caller that sent header.
	Refusal(r Refusal, header http.Header) (status int, h http.Header, body []byte)
	// Authorize replaces whatever credentials r has with c. It comes last, once
	// the address and the body are final, since a signature covers both.
	Authorize(r *http.Request, body []byte, c Credentials) error
}

// Credentials are the server's own, for one provider.
type Credentials struct {
	Key string

	// Where there is no Key, Bedrock signs with these.
	AccessKeyID, SecretAccessKey, SessionToken, Region string
}

// ErrNoKey says that there is nothing to authorize a request with.
var ErrNoKey = errors.New("the server has no key for this provider")

// SetKey makes a key, after its scheme, the only credential in the header of r.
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

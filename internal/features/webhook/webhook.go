// Package webhook posts alerts to the addresses that a user configured. Start with Hook.Post.
// A webhook's URL is a secret, so nothing that this package returns contains any part of it.
package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

// Timeout limits one attempt.
const Timeout = 10 * time.Second

// Format is the format of the request body.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Hook is where one workspace's alerts go.
type Hook struct {
	Workspace string
	Format    Format
	url       string
}

// New validates an address. The default format is Slack for Slack's own hosts, and otherwise JSON.
func New(workspace, address string, format Format) (Hook, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Hook{}, errors.New("the webhook's address is not a URL; write it whole, from https:// on")
	}
	if format == "" {
		format = JSON
		if u.Hostname() == "hooks.slack.com" || u.Hostname() == "hooks.slack-gov.com" {
			format = Slack
		}
	}
	return Hook{workspace, format, address}, nil
}

// ID identifies a hook without revealing its address.
func (h Hook) ID() string {
	hash := sha256.Sum256([]byte(h.url))
	return hex.EncodeToString(hash[:8])
}

// String hides the address when a hook is printed.
func (h Hook) String() string { return "webhook " + h.ID() }

// Failure is why a message did not arrive.
type Failure struct {
	Reason string
	// RetryAfter is the wait that the receiver asked for, or zero.
	RetryAfter time.Duration
}

// Post makes one attempt, and returns nil if the message arrived.
func (h Hook) Post(ctx context.Context, m Message) *Failure {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body, err := m.encode(h.Format)
	if err != nil {
		return &Failure{Reason: "the alert cannot be written as JSON"}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return &Failure{Reason: "its address is not a URL"}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "gasto")

	// Redirects are not followed, since they lead to an address that the user did not configure.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return &Failure{Reason: reason(err)}
	}
	_ = response.Body.Close() // only the status matters
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &Failure{fmt.Sprint("it answered ", response.StatusCode), time.Duration(seconds) * time.Second}
}

// windowsConnectionRefused is WSAECONNREFUSED, which Go does not treat as ECONNREFUSED.
const windowsConnectionRefused = syscall.Errno(10061)

// reason describes an error without using its text, since the errors of net/http contain the address.
func reason(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprint("it gave no answer in ", Timeout)
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, windowsConnectionRefused):
		return "it refused the connection"
	}
	return "the connection failed"
}

package gateway

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/policy"
)

const (
	// statusOverloaded is Anthropic's status for an overloaded API.
	statusOverloaded = 529
	// maxErrorBytes is longer than any provider's error body.
	maxErrorBytes = 16 << 10
)

// throttleEvents are the error names, in each format, with which a provider
// throttles a stream after sending status 200.
var throttleEvents = []string{
	"overloaded_error", "rate_limit_error", "rate_limit_exceeded", "server_is_overloaded",
	"throttlingException", "serviceUnavailableException", "RESOURCE_EXHAUSTED", `"UNAVAILABLE"`,
}

// shouldRetry reports whether a response should be withheld from the caller and retried. If so,
// it is closed, with its body kept in memory. Any other response is left to be relayed.
func (s *policyExchange) shouldRetry(c *call, up *upstream) bool {
	var start []byte
	var retry bool
	switch status := up.StatusCode; {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == statusOverloaded:
		// An account that is out of credit gets the same status as one that is rate limited.
		start = up.peek(maxErrorBytes)
		retry = !bytes.Contains(start, []byte("insufficient_quota"))
	case status != http.StatusOK:
		// An error from a fallback tier is not the caller's fault, so it is not passed on.
		retry = policy.Degraded.In(s.appliedPolicies)
		if retry {
			s.log.Warn("a fallback was refused", "provider", s.provider.Name, "model", c.request.Model, "status", status)
		}
	case c.request.Stream:
		start = up.peek(1)
		opening := s.provider.format.Reply(c.request, status, up.Header)
		opening.Feed(start)
		inStart := func(name string) bool { return bytes.Contains(start, []byte(name)) }
		retry = opening.Result().Failed && slices.ContainsFunc(throttleEvents, inStart)
	}
	if retry {
		c.reply.Feed(start)
		up.close()
		up.Header.Del("Content-Length")
		up.Body = io.NopCloser(bytes.NewReader(start))
	}
	return retry
}

// peek returns the start of the body without consuming it. It returns at least
// the given number of bytes, unless the body is shorter.
func (up *upstream) peek(least int) []byte {
	start := make([]byte, maxErrorBytes)
	n, _ := io.ReadAtLeast(up.Body, start, least) // the next read fails in the same way
	up.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start[:n]), up.Body), up.Body}
	return start[:n]
}

// retryAfter returns the wait that a provider asks for, or zero.
func retryAfter(header http.Header) time.Duration {
	for _, form := range [...]struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(form.unit), float64(24*time.Hour)))
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}

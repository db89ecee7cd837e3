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
	// statusOverloaded is Anthropic's own.
	statusOverloaded = 529
	// refusalBytes is more than any provider's refusal takes.
	refusalBytes = 16 << 10
)

// throttleEvents are the errors with which a stream that has a good status is
// turned away, in each format.
var throttleEvents = []string{
	"overloaded_error", "rate_limit_error", "rate_limit_exceeded", "server_is_overloaded",
	"throttlingException", "serviceUnavailableException", "RESOURCE_EXHAUSTED", `"UNAVAILABLE"`,
}

// declined reports whether an answer is one to hold back and try again after.
// It is then closed, with its body in memory. Any other is left to be relayed.
func (s *steered) declined(c *call, up *upstream) bool {
	var start []byte
	var declined bool
	switch status := up.StatusCode; {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == statusOverloaded:
		// An account that is out of money has the status of one that is too quick.
		start = up.peek(refusalBytes)
		declined = !bytes.Contains(start, []byte("insufficient_quota"))
	case status != http.StatusOK:
		// The caller made no error in what a lower tier cannot take.
		declined = policy.Degraded.In(s.deeds)
		if declined {
			s.log.Warn("a fallback was refused", "provider", s.provider.Name, "model", c.request.Model, "status", status)
		}
	case c.request.Stream:
		start = up.peek(1)
		opening := s.provider.format.Reply(c.request, status, up.Header)
		opening.Feed(start)
		declined = opening.Result().Failed && slices.ContainsFunc(throttleEvents, func(name string) bool { return bytes.Contains(start, []byte(name)) })
	}
	if declined {
		c.reply.Feed(start)
		up.close()
		up.Header.Del("Content-Length")
		up.Body = io.NopCloser(bytes.NewReader(start))
	}
	return declined
}

// peek returns at least so many bytes of the answer, or all of it, and leaves
// them to be read again.
func (up *upstream) peek(least int) []byte {
	start := make([]byte, refusalBytes)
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

// Package remote is the client of another gasto's API.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

const (
	prefix = "/api/v1"
	// requestTimeout allows for a first `why` over a team's whole history.
	requestTimeout = 5 * time.Minute
	maxAnswerBytes = 1 << 30
)

// Errors go on from the server's name, as in "the server does not answer".
var (
	ErrAway       = errors.New("does not answer")
	ErrKeyRefused = errors.New("does not know its key, or it was revoked")
	errStranger   = errors.New("does not answer as gasto does")
)

// Client speaks to one server with one key.
type Client struct{ settings.Server }

// problem is a refusal in the server's own words.
type problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Errors say which values were not taken, and Stop what stands in a run's way.
	Errors []struct{ Location, Message string } `json:"errors"`
	Stop   *limit.Refusal                       `json:"stop"`
}

func (p problem) Error() string {
	text := p.Detail
	for _, e := range p.Errors {
		text += "; " + e.Location + ": " + e.Message
	}
	return text
}

func (p problem) Unwrap() error {
	switch {
	case p.Stop != nil:
		return p.Stop
	case p.Status == http.StatusBadRequest || p.Status == http.StatusUnprocessableEntity:
		return fault.ErrInvalid
	case p.Status == http.StatusNotFound:
		return fault.ErrNotFound
	case p.Status == http.StatusConflict:
		return fault.ErrConflict
	}
	return nil
}

// Get decodes what is at a path, unless into is nil. Its errors never quote the address.
func (c Client) Get(ctx context.Context, path string, into any) error {
	return c.do(ctx, http.MethodGet, path, nil, "", into)
}

func (c Client) do(ctx context.Context, method, path string, body []byte, contentType string, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return errors.New("is not a valid address")
	}
	request.Header.Set(settings.KeyHeader, c.Key)
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	// A redirect would take the key to an address that the user never gave.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Timeout: requestTimeout, CheckRedirect: stay}).Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("has a certificate that is not trusted (%w)", untrusted.Err)
	} else if err != nil {
		return ErrAway
	}
	defer func() { _ = response.Body.Close() }()

	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	var refusal problem
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return ErrKeyRefused
	case status != http.StatusOK && decoder.Decode(&refusal) == nil && refusal.Status == status && refusal.Detail != "":
		return refusal
	case status != http.StatusOK:
		return fmt.Errorf("answers with status %d", status)
	case into != nil && decoder.Decode(into) != nil:
		return errStranger
	}
	return nil
}

// ask makes a request of the API, and names the server in its errors.
func ask[T any](ctx context.Context, c Client, method, path string, body []byte, contentType string) (answer T, err error) {
	err = c.do(ctx, method, prefix+path, body, contentType, &answer)
	switch refusal, refused := errors.AsType[problem](err); {
	case err == nil || refused && refusal.Unwrap() != nil: // the same words as without a server
		return answer, err
	case errors.Is(err, ErrKeyRefused):
		err = errors.New("does not know the key in GASTO_KEY, or it was revoked")
	case refused:
		err = fmt.Errorf("refuses: %w", err)
	}
	return answer, fmt.Errorf("the server at %s %w", cmp.Or(settings.Origin(c.URL), "GASTO_URL"), err)
}

func get[T any](ctx context.Context, c Client, path string, parameters url.Values) (T, error) {
	return ask[T](ctx, c, http.MethodGet, path+"?"+parameters.Encode(), nil, "")
}

func send[T any](ctx context.Context, c Client, method, path string, body any) (answer T, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return ask[T](ctx, c, method, path, text, "application/json")
}

//go:build sdk

// Package sdk makes calls with the providers' official SDKs, for tests. The SDKs take minutes to compile, so this
// package and every test that imports them is built only with `-tags sdk`.
package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/openai/openai-go/v3"
	"google.golang.org/genai"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Every call that generates text uses these.
const (
	Prompt    = "How many carts are there?"
	MaxOutput = 1000
)

// Target is where to send a call.
type Target struct {
	// URL replaces the provider's host. It is a scripted provider, or a gateway's
	// /NAME. Its host must be a loopback address.
	URL string
	// Key goes where the SDK puts its key. For Bedrock it is the access key's id.
	Key string
	// Header is added to every request, after any signature.
	Header http.Header
}

// Outcome is what the SDK read from the reply.
type Outcome struct {
	// Usage is zero for a call with NoUsage.
	Usage spend.Usage
	Text  string
	// Tools are the names of the tools that the answer uses.
	Tools []string
}

// Call is one way to ask a provider. The SDK retries as it does by default.
type Call struct {
	Name string
	// Format is anthropic, openai, bedrock or gemini.
	Format string
	Model  string
	Stream bool
	// NoUsage is true if the SDK gets no usage, and NoText if the answer has no text.
	NoUsage, NoText bool

	run func(ctx context.Context, to Target, c Call) (Outcome, error)
}

// Run makes the call.
func (c Call) Run(ctx context.Context, to Target) (Outcome, error) { return c.run(ctx, to, c) }

// Calls returns a call for each metered route, streamed and not.
func Calls() []Call {
	return slices.Concat(anthropicCalls(), openAICalls(), bedrockCalls(), geminiCalls())
}

// Status returns the HTTP status of an error that an SDK recognized as the
// provider's, and zero for any other error.
func Status(err error) int {
	if e, ok := errors.AsType[*anthropic.Error](err); ok {
		return e.StatusCode
	}
	if e, ok := errors.AsType[*openai.Error](err); ok {
		return e.StatusCode
	}
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return e.HTTPStatusCode()
	}
	if e, ok := errors.AsType[genai.APIError](err); ok {
		return e.Code
	}
	return 0
}

// Message returns the provider's message in an error, as its SDK read it.
func Message(err error) string {
	if e, ok := errors.AsType[*openai.Error](err); ok {
		return e.Message
	}
	return fmt.Sprint(err)
}

// transport keeps calls on this machine, whatever an SDK's defaults are.
type transport struct{ header http.Header }

var direct = &http.Transport{DisableKeepAlives: true} // so that no goroutine outlives a call

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if address, err := netip.ParseAddr(r.URL.Hostname()); err != nil || !address.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", r.URL.Host)
	}
	r = r.Clone(r.Context())
	maps.Copy(r.Header, t.header)
	if r.Body != nil {
		// The AWS SDK closes the request's body once the answer begins. If net/http has not
		// read to the body's end by then, it closes the connection in the middle of the answer.
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return direct.RoundTrip(r)
}

func (t Target) client() *http.Client { return &http.Client{Transport: transport{t.Header}} }

// Package scripted is a fake provider for tests and benchmarks. It serves the APIs of
// Anthropic, OpenAI, Bedrock and Gemini, answers as a Script tells it to, and records the
// requests. Start with Provider and Script in scripted.go.
//
// It shares no code with package wire, so that each can check the other.
package scripted

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Script is how to answer one request.
type Script struct {
	// Usage is what to report, as far as the format can: see Call.Served.
	Usage spend.Usage
	// Reasoning is the part of Usage.Output that is reported as reasoning.
	Reasoning int64
	// Model is reported instead of the requested model. Tier is reported as the service tier.
	Model, Tier string
	// Cost is the dollars to report in a chat completion, as OpenRouter does.
	Cost string
	// NoUsage leaves the usage out, as some compatible servers do.
	NoUsage bool

	// Text is the answer. A stream sends it in Pieces events, by default in one.
	Text   string
	Pieces int
	Uses   []Use
	// Bulk is the length of each embedding, or the size of each image in bytes.
	Bulk int

	// Delay is the pause before the reply, and Gap the pause between its events.
	Delay, Gap time.Duration
	// Gate, if set, delays the reply until it is closed.
	Gate <-chan struct{}
	// Status, if set, makes the reply an error in the provider's format.
	Status int
	// Fault breaks a stream once After events have been sent. It breaks any other
	// reply halfway through its body. ErrorEvent applies only to streams.
	Fault Fault
	After int
	// Header is added to the reply's headers.
	Header http.Header
}

// Use is a tool call. Its arguments are a JSON object.
type Use struct{ Name, Arguments string }

// Fault is a way for a reply to fail after its status said that it succeeded.
type Fault uint8

// These are the faults.
const (
	Cut        Fault = iota + 1 // the connection is dropped
	Hang                        // nothing more is sent until the caller disconnects
	ErrorEvent                  // an error event ends the stream
)

// Call is one request, and the reply that it got.
type Call struct {
	// Number counts the provider's requests from one.
	Number int
	Method string
	// URI is the escaped path, with the query.
	URI    string
	Header http.Header
	Body   []byte

	// Format is anthropic, openai, bedrock or gemini. It is empty for a route that is not billed.
	Format string
	Model  string
	Stream bool

	RequestID, ResponseID string
	Status                int
	// Served is the usage that the complete reply reports. Counts that the format lacks are
	// left out, except that a cache write is counted as the closest kind of token it has.
	Served spend.Usage
	// Reply is the part of the body that has been written.
	Reply []byte
}

// Provider is an http.Handler. Set its fields before it serves.
type Provider struct {
	// Script is called once for each billed request, from many goroutines.
	Script func(*Call) Script
	// Forgets stops the provider from recording calls, which a benchmark has no use for.
	Forgets bool

	mu    sync.Mutex
	count int
	calls []*Call
	total spend.Usage
}

// New returns a provider that gives every request the same answer.
func New(script Script) *Provider {
	return &Provider{Script: func(*Call) Script { return script }}
}

// Calls returns the requests so far, those in flight included.
func (p *Provider) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := make([]Call, len(p.calls))
	for i, call := range p.calls {
		calls[i] = *call
		calls[i].Reply = slices.Clip(call.Reply)
	}
	return calls
}

// Total returns the number of requests, and the sum of their Served.
func (p *Provider) Total() (requests int, served spend.Usage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count, p.total
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := new(bytes.Buffer)
	if p.Forgets {
		body = buffers.Get().(*bytes.Buffer)
		defer func() { body.Reset(); buffers.Put(body) }()
	}
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	p.mu.Lock()
	p.count++
	call := &Call{Number: p.count, Method: r.Method, URI: r.RequestURI, Header: r.Header, Body: body.Bytes()}
	p.mu.Unlock()

	x := &exchange{Call: call, header: w.Header()}
	if respond := x.route(r.URL.Path); respond != nil {
		x.script = p.Script(call)
		x.compose(respond)
	}
	call.Status = cmp.Or(call.Status, http.StatusOK)

	p.mu.Lock()
	p.total = p.total.Plus(call.Served)
	if !p.Forgets {
		p.calls = append(p.calls, call)
	}
	p.mu.Unlock()
	p.send(w, r, x)
}

func (p *Provider) send(w http.ResponseWriter, r *http.Request, x *exchange) {
	gone := r.Context().Done()
	script := &x.script
	if script.Gate != nil {
		select {
		case <-script.Gate:
		case <-gone:
			return
		}
	}
	pause := script.Delay
	for i, event := range x.events {
		if pause > 0 {
			select {
			case <-time.After(pause):
			case <-gone:
				return
			}
		}
		pause = script.Gap
		if i == 0 {
			w.WriteHeader(x.Status)
		}
		if !p.Forgets {
			p.mu.Lock()
			x.Reply = append(x.Reply, event...)
			p.mu.Unlock()
		}
		if _, err := w.Write(event); err != nil {
			return
		}
		if x.Stream && x.Status == http.StatusOK || script.Fault != 0 {
			_ = http.NewResponseController(w).Flush() // a failure shows in the next write
		}
	}
	switch script.Fault {
	case Hang:
		<-gone
	case Cut:
		panic(http.ErrAbortHandler)
	}
}

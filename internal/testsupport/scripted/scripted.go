// Package scripted is a provider for tests and benchmarks. It speaks all four
// formats, says what its script says, and remembers what it was asked.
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
	// Model is reported in place of the one asked for, and Tier as the service.
	Model, Tier string
	// Cost is the dollars to report in a chat completion, as OpenRouter does.
	Cost string
	// NoUsage leaves the usage out, as some compatible servers do.
	NoUsage bool

	// Text is the answer, and comes in Pieces events, one unless told.
	Text   string
	Pieces int
	Uses   []Use
	// Bulk is the length of each vector, or the bytes of each image.
	Bulk int

	// Delay comes before the reply, and Gap between its events.
	Delay, Gap time.Duration
	// Gate, if set, holds the reply back until it is closed.
	Gate <-chan struct{}
	// Status, if set, refuses the request in the format's own words.
	Status int
	// Fault breaks a stream once After events have gone, and a whole answer in
	// its middle. An event in place of the rest is for streams alone.
	Fault Fault
	After int
	// Header is added to the reply's.
	Header http.Header
}

// Use is a tool call. Its arguments are a JSON object.
type Use struct{ Name, Arguments string }

// Fault is a way for a reply to go wrong after a good status.
type Fault uint8

// The faults.
const (
	Cut        Fault = iota + 1 // the connection is dropped
	Hang                        // nothing more comes until the caller leaves
	ErrorEvent                  // an error event ends the stream
)

// Call is one request, and what was made of it.
type Call struct {
	// Number counts the provider's requests from one.
	Number int
	Method string
	// URI is the escaped path, with the query.
	URI    string
	Header http.Header
	Body   []byte

	// Format is anthropic, openai, bedrock or gemini, and empty for a free route.
	Format string
	Model  string
	Stream bool

	RequestID, ResponseID string
	Status                int
	// Served is the usage that a whole reply reports. What a format has no word
	// for is left out, or for a cache write counted as the nearest thing.
	Served spend.Usage
	// Reply is the part of the body that has been written.
	Reply []byte
}

// Provider is an http.Handler. Set its fields before it serves.
type Provider struct {
	// Script is asked once for each billed request, from many goroutines.
	Script func(*Call) Script
	// Forgets keeps no calls, as a benchmark wants.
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
	if speak := x.route(r.URL.Path); speak != nil {
		x.script = p.Script(call)
		x.compose(speak)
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

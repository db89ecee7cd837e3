package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// The server asks about a batch after a tenth of its age, within these bounds.
const followEvery, followAtLeastEvery = 2 * time.Second, 5 * time.Minute

// errWithheld says that a provider will not give something out, however often it is asked.
var errWithheld = errors.New("the provider does not give it out")

// follower is what a process keeps in order to book one provider's batches.
type follower struct {
	// keys has, by batch id, the header with the caller's own key. That is never stored.
	keys sync.Map
	// bookings lets all who learn of a batch's end share one reading of its results.
	bookings singleflight.Group
	// asked has the time of the latest question about each batch. It belongs to followBatches.
	asked map[string]time.Time
}

// remember keeps the credentials of a request that the provider has accepted for a batch.
func (f *follower) remember(id string, r *http.Request) {
	header := http.Header{}
	for _, name := range [...]string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"} {
		if values := r.Header[name]; values != nil {
			header[name] = values
		}
	}
	if key := r.URL.Query().Get("key"); key != "" {
		header.Set("X-Goog-Api-Key", key)
	}
	f.keys.Store(id, header)
}

// showBatch forwards a request for a batch's state. One that has ended is booked before the caller hears so.
func (x *exchange) showBatch(route wire.Route, sent []byte) error {
	up, answer, err := x.askWhole(sent, 0)
	defer up.close()
	if err != nil {
		return err
	}
	state := x.provider.format.(wire.BatchFormat).BatchState(route.Root, answer)
	if !succeeded(up) || state.ID != route.ID {
		return x.answer(up, answer)
	}
	b, err := x.features.Ledger.Batches().OpenBatch(x.r.Context(), x.provider.Name, route.ID)
	if b != nil {
		x.provider.follower.remember(b.ID, x.r)
		err = x.conclude(b, &state)
	}
	for _, file := range state.Files {
		err = cmp.Or(err, x.grant(files, file, nil))
	}
	if err != nil {
		return err
	}
	return x.answer(up, x.withResultsHere(answer, &state))
}

// checkBatch asks the provider about a batch that is not booked, and books it if it has ended.
func (x *exchange) checkBatch(id string) error {
	b, err := x.features.Ledger.Batches().OpenBatch(x.r.Context(), x.provider.Name, id)
	if b == nil {
		return err
	}
	var state wire.BatchState
	err = x.fetch(b.Path, func(body io.Reader) error {
		answer, err := x.readAll(body)
		state = x.provider.format.(wire.BatchFormat).BatchState(b.Root, answer)
		return err
	})
	if errors.Is(err, errWithheld) || err == nil && state.ID != id { // this key may be another account's
		return nil
	}
	if err != nil {
		return err
	}
	return x.conclude(b, &state)
}

// conclude books a batch that has ended, and keeps the hold of one that has not.
func (x *exchange) conclude(b *ledger.Batch, state *wire.BatchState) error {
	if !state.Ended {
		return x.features.Ledger.Batches().KeepBatch(x.r.Context(), b)
	}
	_, err, _ := x.provider.follower.bookings.Do(b.Name, func() (any, error) {
		calls, err := x.readResults(b, state)
		if errors.Is(err, errWithheld) {
			return nil, x.features.Ledger.Batches().EstimateBatch(context.Background(), b)
		}
		if err != nil {
			return nil, err
		}
		return nil, x.features.Ledger.Batches().BookBatch(context.Background(), b, calls)
	})
	return err
}

// readResults returns the billed calls of a batch that has ended.
func (x *exchange) readResults(b *ledger.Batch, state *wire.BatchState) (calls []*spend.Sighting, err error) {
	format := x.provider.format.(wire.BatchFormat)
	add := func(line []byte) error {
		result, err := format.BatchResult(state, line)
		if err != nil || !result.Charged {
			return err
		}
		call := b.Call
		served := cmp.Or(x.servedModel(b.Asked, &result), b.Requests[0].Model)
		filter.SetModel(&call.Labels, served, cmp.Or(b.Asked, served))
		call.RequestID, call.ResponseID = result.RequestID, result.ResponseID
		call.Usage = result.Usage
		call.Quality = result.Quality
		call.Service = result.Service
		call.Billed = result.Billed
		if result.Quality == spend.Guessed {
			call.Usage = b.Requests[0].Expected
		}
		calls = append(calls, &call)
		for i, step := range result.Extra {
			calls = append(calls, step.Sighting(&call, i))
		}
		return nil
	}
	for _, line := range state.Lines {
		if err := add(line); err != nil {
			return nil, x.unreachable(err)
		}
	}
	if state.ResultsPath != "" {
		err = x.fetch(state.ResultsPath, func(body io.Reader) error { return eachLine(body, add) })
	}
	return calls, err
}

// fetch gets a path, which may have a query, for the gateway itself and with the
// credentials of the caller's request.
func (x *exchange) fetch(path string, read func(body io.Reader) error) error {
	path, query, _ := strings.Cut(path, "?")
	query = strings.Trim(x.r.URL.RawQuery+"&"+query, "&")
	r := (&http.Request{Method: http.MethodGet, URL: &url.URL{RawQuery: query}, Header: x.r.Header.Clone()}).WithContext(x.r.Context())
	for _, name := range [...]string{"Accept", "Range", "If-None-Match", "If-Modified-Since", "Content-Type", "Content-Encoding", "Idempotency-Key"} {
		r.Header.Del(name)
	}
	own := &exchange{Gateway: x.Gateway, provider: x.provider, key: x.key, r: r, path: path}
	up, err := own.send(nil, 0)
	defer up.close()
	switch {
	case err != nil:
		return err
	case up.StatusCode >= http.StatusInternalServerError || up.StatusCode == http.StatusTooManyRequests || up.StatusCode == http.StatusRequestTimeout:
		return x.unreachable(fmt.Errorf("it answered %d for %s", up.StatusCode, path))
	case up.StatusCode != http.StatusOK:
		return errWithheld
	}
	if err := read(watchedBody{up, x.provider.Timeout.Duration}); err != nil {
		return x.unreachable(fmt.Errorf("reading %s: %w", path, err))
	}
	return nil
}

// watchedBody is an answer that may be silent for a time between any two pieces.
type watchedBody struct {
	up      *upstream
	timeout time.Duration
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer b.up.silence.Reset(b.timeout)
	return b.up.Body.Read(p)
}

// followBatches books a provider's batches that have ended, whether or not their callers ask.
func (g *Gateway) followBatches(ctx context.Context, p *Provider) error {
	open, err := g.features.Ledger.Batches().OpenBatches(ctx, p.Name)
	if err != nil {
		return err
	}
	f := p.follower
	asked := map[string]time.Time{}
	for id, made := range open {
		asked[id] = f.asked[id]
		if time.Since(asked[id]) >= min(time.Since(made.Time())/10, followAtLeastEvery) && ctx.Err() == nil {
			asked[id] = time.Now()
			err = errors.Join(err, g.followBatch(ctx, p, id))
		}
	}
	for id := range f.asked {
		if _, isOpen := open[id]; !isOpen {
			f.keys.Delete(id)
		}
	}
	f.asked = asked
	return err
}

func (g *Gateway) followBatch(ctx context.Context, p *Provider, id string) error {
	b, err := g.features.Ledger.Batches().OpenBatch(ctx, p.Name, id)
	if b == nil {
		return err
	}
	r := (&http.Request{URL: &url.URL{RawQuery: b.Query}, Header: http.Header{}}).WithContext(ctx)
	maps.Copy(r.Header, b.Header)
	if keys, known := p.follower.keys.Load(id); known {
		maps.Copy(r.Header, keys.(http.Header))
	} else if !p.lends(r) {
		return nil // its caller's key ended with an earlier process
	}
	p = p.speaking(dialect{format: p.formatOf(b.Path), azure: b.Azure})
	if _, hasBatches := p.format.(wire.BatchFormat); !hasBatches {
		return nil // its section of gasto.toml has changed
	}
	x := &exchange{Gateway: g, provider: p, r: r}
	defer x.unclaim()
	return x.checkBatch(id)
}

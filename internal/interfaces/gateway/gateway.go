// Package gateway forwards calls to providers and meters them. Before a call
// its worst case is held, and before its caller hears the end it is on disk.
package gateway

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Gateway is what its providers share.
type Gateway struct {
	// Within, if set, is a run that every call lies in or below.
	Within *spend.Run
	// Refused, if set, hears of each call that a cap keeps from being made.
	Refused func(*limit.Refusal)

	features  *features.Set
	gate      *ledger.Gate
	log       *slog.Logger
	transport *http.Transport
	// bodies bounds the bytes of the requests that are in memory together.
	bodies *semaphore.Weighted
	// closing ends the reading-on after callers that have left.
	closing context.Context
	cutOff  context.CancelFunc

	outputs recentOutputs
	shadows shadows
	edits   notebook
}

// New returns a gateway. It must be closed once its handlers have returned.
func New(f *features.Set, log *slog.Logger) *Gateway {
	g := &Gateway{
		features: f, gate: f.Ledger.OpenGate(), log: log, bodies: semaphore.NewWeighted(bodiesBytes),
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 256,
			// Below the minute after which load balancers drop one without a word.
			IdleConnTimeout: 50 * time.Second,
		},
	}
	g.closing, g.cutOff = context.WithCancel(context.Background())
	return g
}

// CutOff stops reading on for callers that have left, now and from now on.
// Their calls settle with what has come.
func (g *Gateway) CutOff() { g.cutOff() }

// Close books the last calls.
func (g *Gateway) Close(ctx context.Context) error {
	g.cutOff()
	g.shadows.running.Wait()
	g.edits.writing.Wait()
	g.transport.CloseIdleConnections()
	return g.gate.Close(ctx)
}

// Mount serves providers at /NAME/ of a server, for keys that may write.
func Mount(s *server.Server, providers []*Provider) {
	if len(providers) == 0 {
		return
	}
	g := New(s.Set, s.Log)
	s.AtCutOff(g.CutOff)
	s.AtClose(g.Close)
	for _, p := range providers {
		s.Every(server.Job{Name: "batches of " + p.Name, Period: followEvery, Run: func(ctx context.Context) error { return g.followBatches(ctx, p) }})
		s.Handle(server.Route{
			Pattern: "/" + p.Name + "/", Need: access.Write,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.Serve(w, r, p, server.Caller(r.Context())) }),
			Refuse: func(w http.ResponseWriter, r *http.Request, refusal server.Refusal) {
				kind := wire.Unauthorized
				if refusal.Status == http.StatusServiceUnavailable {
					kind = wire.Unavailable
				}
				p.Refuse(w, r, kind, refusal.Message)
			},
		})
	}
}

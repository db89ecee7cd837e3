// Package server is the frame of `gasto serve`: one port, routes that are
// closed unless they say otherwise, a list of periodic jobs, and a drain. The
// faces, such as the API and the receiver, add themselves before it serves.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/bill"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

const (
	// headerTimeout and idleTimeout free the connections of callers that went
	// quiet. Answers have no limit, since a model's stream may last for long.
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// maxHeaderBytes leaves room for the largest cookies and signatures.
	maxHeaderBytes = 64 << 10
	// closeTimeout is for the last writes, once the drain is over.
	closeTimeout = 5 * time.Second
	// pricesPeriod is how long a change to the prices may go unnoticed.
	pricesPeriod = 2 * time.Second
	// warmPeriod is short beside the time in which a history can double.
	warmPeriod = 2 * time.Second
	// packPeriod bounds how much a report reads row by row.
	packPeriod = time.Minute
	// diagnosesPeriod is short beside the time that a large diagnosis takes.
	diagnosesPeriod = time.Second
)

// Server serves one database. Handle, Every and AtClose are for before Serve.
type Server struct {
	*features.Set
	Log    *slog.Logger
	Patrol *watch.Patrol
	// Costs returns what a workspace pays by the month, as it is declared now.
	Costs func(workspace string) (bill.Declared, error)
	// Policies returns those that are declared now.
	Policies func() (*policy.Set, error)

	keys    *auth.Keyring
	mux     *http.ServeMux
	routes  []Route
	jobs    []Job
	closers []func(context.Context) error
	cutters []func()
	faults  []error // in what was added
	busy    requests
}

// New returns a server that has only /healthz.
func New(f *features.Set, log *slog.Logger) *Server {
	s := &Server{Set: f, Log: log, keys: f.Auth.NewKeyring(), mux: http.NewServeMux()}
	s.mux.HandleFunc(anyPath, s.unrouted)
	s.Handle(Route{Pattern: "GET /healthz", Need: access.Open, Handler: http.HandlerFunc(s.health)})
	s.Every(Job{Name: "keys", Period: auth.RefreshPeriod, Run: s.keys.Refresh})
	s.Every(Job{Name: "prices", Period: pricesPeriod, Run: f.Meter.RefreshPrices})
	s.Every(Job{Name: "warm", Period: warmPeriod, Run: f.Meter.Warm})
	s.Every(Job{Name: "packs", Period: packPeriod, Run: f.Meter.Pack})
	s.Every(Job{Name: "diagnoses", Period: diagnosesPeriod, Run: f.Explainer.RefreshDiagnoses})
	return s
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.keys.Refresh(r.Context()); err != nil {
		http.Error(w, "the database cannot be read", http.StatusServiceUnavailable)
		return
	}
	if s.Meter.Locked() {
		http.Error(w, "the database cannot be written, as another process holds its lock", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte("ok\n")) // a caller that has left needs no answer
}

// AtCutOff adds work for when the drain is over, and handlers must return at once.
func (s *Server) AtCutOff(cut func()) { s.cutters = append(s.cutters, cut) }

// AtClose adds work for when the last request and the last job have ended.
func (s *Server) AtClose(last func(context.Context) error) { s.closers = append(s.closers, last) }

// Err returns what is wrong with the routes that were added.
func (s *Server) Err() error { return errors.Join(s.faults...) }

// Serve answers on the listener until ctx ends. It then takes no new request,
// and gives those under way the time of drain to finish.
func (s *Server) Serve(ctx context.Context, l *Listener, drain time.Duration) error {
	if err := s.Err(); err != nil {
		return errors.Join(err, l.Close())
	}
	if err := s.Senders.SetServer(ctx, l.URL); err != nil {
		return errors.Join(err, l.Close())
	}
	s.Meter.PrepareToServe()
	s.AtClose(func(ctx context.Context) error { return s.Senders.ClearServer(ctx, l.URL) })

	web := s.web(l.tls)
	// The jobs outlast the drain, because requests may rely on them.
	stopJobs := s.startJobs(context.WithoutCancel(ctx))
	failed := make(chan error, 1)
	go func() {
		if l.tls != nil {
			failed <- web.ServeTLS(l, "", "")
		} else {
			failed <- web.Serve(l)
		}
	}()
	s.Log.Info("ready", "url", l.URL)
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	ctx = context.WithoutCancel(ctx)
	s.drain(ctx, web, drain)
	stopJobs()
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	for _, last := range s.closers {
		err = errors.Join(err, last(ctx))
	}
	return err
}

func (s *Server) web(secure *tls.Config) *http.Server {
	// gRPC is HTTP/2, which shares the port whether or not it has TLS.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !s.busy.enter() {
				panic(http.ErrAbortHandler)
			}
			defer s.busy.leave()
			w.Header().Set("X-Content-Type-Options", "nosniff")
			s.mux.ServeHTTP(w, r)
		}),
		Protocols: &protocols, TLSConfig: secure, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
}

func (s *Server) drain(ctx context.Context, web *http.Server, limit time.Duration) {
	s.Log.Info("draining")
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		s.Log.Warn(fmt.Sprintf("requests were cut off after %s; --drain gives them longer", limit))
		_ = web.Close() // it can only repeat that the listener is closed
	}
	for _, cut := range s.cutters {
		cut()
	}
	// A handler that was cut off may still have something to write down.
	s.busy.close()
}

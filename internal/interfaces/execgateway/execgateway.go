// Package execgateway is the HTTP server of the private gateway that `gasto exec` runs
// for one command. It listens on loopback, and accepts only that run's secret.
//
// It is separate from package server because it has no stored keys, no jobs and no
// other routes, and must not register itself as this machine's server.
package execgateway

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/interfaces/gateway"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

const maxLogBytes = 1 << 10

// server implements launch.Server.
type server struct {
	run      *launch.Run
	gateway  *gateway.Gateway
	listener net.Listener
	web      *http.Server
	// stillWaiting is called if Close has to wait for more than a second.
	stillWaiting func()

	// serving is read-locked by each request, and locked for good by Close.
	serving  sync.RWMutex
	lastStop atomic.Pointer[limit.Refusal]
	log      bufferedLog
}

// Listen opens a run's gateway on a free port.
func Listen(ctx context.Context, run *launch.Run, stillWaiting func()) (launch.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{run: run, listener: listener, stillWaiting: stillWaiting}
	log := slog.NewTextHandler(&s.log, &slog.HandlerOptions{ReplaceAttr: dropTimeAndLevel})
	s.gateway = gateway.New(run.Features, slog.New(log))
	s.gateway.Within = &run.Record
	s.gateway.Refused = s.lastStop.Store
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true) // AWS's JavaScript SDK uses nothing else
	s.web = &http.Server{
		Handler: s, Protocols: &protocols, ReadHeaderTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log, slog.LevelWarn),
	}
	return s, nil
}

func (s *server) Origin() string { return "http://" + s.listener.Addr().String() }

func (s *server) LastStop() *limit.Refusal { return s.lastStop.Load() }

func (s *server) Warnings() string { return s.log.String() }

func (s *server) Start() {
	go func() { _ = s.web.Serve(s.listener) }() // it returns when it is closed
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.serving.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer s.serving.RUnlock()
	secret := s.run.Secret()
	isSecret := func(text string) bool { return access.HashOf(text) == access.HashOf(secret) }
	firstPart, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	secretInPath := isSecret(firstPart)
	if secretInPath {
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/"+secret)
		r.URL.RawPath = strings.TrimPrefix(r.URL.RawPath, "/"+secret)
	}
	upstream, refusal := s.run.FindUpstream(r.URL.Path)
	switch {
	case secretInPath && r.URL.Path == "/"+launch.RedirectPath:
		s.serveRedirect(w, r)
	case upstream == nil:
		http.NotFound(w, r)
	case !secretInPath && !isSecret(access.Secret(r)):
		upstream.Refuse(w, r, wire.Unauthorized, "this gateway serves only the command that `gasto exec` started")
	case refusal != "":
		s.run.NoteUncappable("a call was refused: " + refusal)
		upstream.Refuse(w, r, wire.BadRequest, refusal)
	default:
		s.run.BeforeCall(r.Context())
		upstream.Serve(w, r)
	}
}

func (s *server) Close(ctx context.Context, drain time.Duration) error {
	// Each of these can fail only because the other has closed the listener already.
	_ = s.web.Close()
	_ = s.listener.Close()
	draining, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	draining, cancel := context.WithTimeout(draining, drain)
	defer cancel()
	context.AfterFunc(draining, s.gateway.CutOff)

	notice := time.AfterFunc(time.Second, s.stillWaiting)
	s.serving.Lock()
	notice.Stop()
	return s.gateway.Close(ctx)
}

// upstream implements launch.Upstream.
type upstream struct {
	*gateway.Provider
	gateway *gateway.Gateway
}

func (s *server) NewUpstream(p config.Provider, gastoKey string, getenv func(string) string) (launch.Upstream, error) {
	provider, err := gateway.NewProvider(p, getenv)
	if err != nil {
		return nil, err
	}
	provider.GastoKey = gastoKey
	return upstream{provider, s.gateway}, nil
}

func (u upstream) Serve(w http.ResponseWriter, r *http.Request) {
	// The caller owns the database, so it may continue any run in it.
	key := &access.Key{Workspace: spend.DefaultWorkspace, Name: launch.KeyName, Role: access.Admin}
	u.gateway.Serve(w, r, u.Provider, key)
}

// bufferedLog keeps the first distinct warnings, since the command has the screen
// until it ends. A log handler writes one line at a time.
type bufferedLog struct{ strings.Builder }

func (l *bufferedLog) Write(line []byte) (int, error) {
	if l.Len() > maxLogBytes || strings.Contains(l.String(), string(line)) {
		return len(line), nil
	}
	return l.Builder.Write(line)
}

func dropTimeAndLevel(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey {
		return slog.Attr{}
	}
	return attr
}

package cli

import (
	"context"
	"errors"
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

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/interfaces/gateway"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// execKeyName is the key under which reports show the calls of `gasto exec`.
	execKeyName = "exec"
	// An answer whose caller has left is read on to its usage: for execDrain after
	// a command that ended by itself, and for execHurriedDrain after a signal.
	execDrain, execHurriedDrain = 2 * time.Minute, 3 * time.Second
	maxHeldLogBytes             = 1 << 10
)

// privateGateway serves one command. Its secret is stored nowhere, and comes as
// a Gasto-Key or as the first part of the path.
type privateGateway struct {
	gateway  *gateway.Gateway
	listener net.Listener
	web      *http.Server
	routes   *execRoutes
	logs     logReader
	// given has the variables that the command got from gasto, with the values that they hide.
	given map[string]givenVariable

	serving sync.RWMutex
	refusal atomic.Pointer[limit.Refusal]
	log     heldLog
	// turnedAway is why a call or a client was last refused for going round the gateway.
	turnedAway atomic.Pointer[string]
}

// heldLog keeps the first warnings for the end, since the screen is the
// command's until then. A log handler writes one line at a time.
type heldLog struct{ strings.Builder }

func (l *heldLog) Write(line []byte) (int, error) {
	if l.Len() > maxHeldLogBytes || strings.Contains(l.String(), string(line)) {
		return len(line), nil
	}
	return l.Builder.Write(line)
}

func (a *app) newPrivateGateway(ctx context.Context, run spend.Run) (g *privateGateway, err error) {
	g = &privateGateway{logs: logReader{meter: a.Meter}}
	if g.routes, err = a.newExecRoutes(ctx); err != nil {
		return nil, err
	}
	if g.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	g.routes.origin = "http://" + g.listener.Addr().String()
	log := slog.NewTextHandler(&g.log, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return attr
	}})
	g.gateway = gateway.New(a.Set, slog.New(log))
	g.gateway.Within, g.gateway.Refused = &run, g.refusal.Store
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true) // AWS's JavaScript SDK speaks nothing else
	g.web = &http.Server{Handler: g, Protocols: &protocols, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(log, slog.LevelWarn)}
	return g, nil
}

func (g *privateGateway) start() {
	go func() { _ = g.web.Serve(g.listener) }() // it ends when it is closed
}

func (g *privateGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.serving.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer g.serving.RUnlock()
	matches := func(secret string) bool { return access.HashOf(secret) == access.HashOf(g.routes.secret) }
	firstPart, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	inPath := matches(firstPart)
	if inPath {
		r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, "/"+g.routes.secret), strings.TrimPrefix(r.URL.RawPath, "/"+g.routes.secret)
	}
	switch route := g.routes.find(r.URL.Path); {
	case inPath && r.URL.Path == "/"+launchPath:
		g.serveLaunch(w, r)
	case route.provider == nil:
		http.NotFound(w, r)
	case !inPath && !matches(access.Secret(r)):
		route.provider.Refuse(w, r, wire.Unauthorized, "this gateway serves only the command that `gasto exec` started")
	case route.refusal != "":
		g.turnedAway.Store(new("a call was refused: " + route.refusal))
		route.provider.Refuse(w, r, wire.BadRequest, route.refusal)
	default:
		g.logs.beforeCall(r.Context())
		// The caller is the database's owner, and may go on with any run in it.
		g.gateway.Serve(w, r, route.provider, &access.Key{Workspace: spend.DefaultWorkspace, Name: execKeyName, Role: access.Admin})
	}
}

// close settles every call, also those of processes that the command left behind.
// It waits for answers that are still coming until the drain is over or a signal
// arrives, and calls waiting if that takes long enough to notice.
func (g *privateGateway) close(ctx context.Context, drain time.Duration, waiting func()) error {
	_, _ = g.web.Close(), g.listener.Close() // either can only say that the other was first
	patience, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	patience, cancel := context.WithTimeout(patience, drain)
	defer cancel()
	context.AfterFunc(patience, g.gateway.CutOff)

	notice := time.AfterFunc(time.Second, waiting)
	g.serving.Lock()
	notice.Stop()
	return errors.Join(g.gateway.Close(ctx), os.RemoveAll(g.routes.scratch))
}

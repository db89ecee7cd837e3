// Package api serves /api/v1 and its OpenAPI document. A file adds its routes
// with register. Answers come from the same methods as the command line's.
package api

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

const prefix = "/api/v1"

// api is what the routes share.
type api struct {
	*server.Server
	huma huma.API
	// reading bounds the queries at work, each of which may hold a whole history.
	reading chan struct{}
}

// groups has what adds each group of routes. Each file adds its own.
var groups []func(*api)

func register(group func(*api)) { groups = append(groups, group) }

// Mount adds the API to a server.
func Mount(s *server.Server) {
	config := huma.DefaultConfig("gasto", "1")
	config.Info.Description = "What a workspace's AI agents spend, and why. The key decides the workspace."
	// The default pages load scripts from elsewhere, and the default hooks add
	// members to the answers that the command line does not have.
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.Schemas = newSchemas()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}

	a := &api{Server: s, huma: huma.NewAPI(config, adapter{s}), reading: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	for _, group := range groups {
		group(a)
	}
	a.document()
	s.Every(server.Job{Name: "ledger", Period: time.Second, Run: s.Ledger.CatchUp})
}

// operation describes a route.
type operation struct {
	// method is GET if it is empty, and path lies below /api/v1.
	method, path string
	id, summary  string
	need         access.Need
	// status is that of a success, 200 if it is zero.
	status int
	// maxBodyBytes and bodyTimeout bound a body, as huma does if they are zero.
	maxBodyBytes int64
	bodyTimeout  time.Duration
}

// body is an answer as huma takes it.
type body[T any] struct{ Body T }

// route adds a route whose answer is JSON. The handler's errors are answered as
// failure says.
func route[In, Out any](a *api, op operation, handle func(ctx context.Context, key *access.Key, in *In) (Out, error)) {
	if op.method == "" {
		op.method = http.MethodGet
	}
	huma.Register(a.huma, huma.Operation{
		Method: op.method, Path: prefix + op.path, OperationID: op.id, Summary: op.summary, DefaultStatus: op.status,
		Description:  "Needs a key with the role " + op.need.String() + ".",
		Security:     []map[string][]string{{"key": {}}},
		Metadata:     map[string]any{needMetadata: op.need},
		MaxBodyBytes: op.maxBodyBytes, BodyReadTimeout: op.bodyTimeout,
		// A misspelt filter must not pass for the whole bill.
		RejectUnknownQueryParameters: true,
	}, func(ctx context.Context, in *In) (*body[Out], error) {
		if op.method == http.MethodGet {
			if err := a.Ledger.CatchUp(ctx); err != nil {
				return nil, a.failure(ctx, op, err)
			}
		}
		out, err := handle(ctx, server.Caller(ctx), in)
		if err != nil {
			return nil, a.failure(ctx, op, err)
		}
		return &body[Out]{out}, nil
	})
}

// failure gives an error its status. The words of one that is not the caller's
// doing go to the log alone, since they may name the server's files.
func (a *api) failure(ctx context.Context, op operation, err error) error {
	if withStatus, ok := errors.AsType[huma.StatusError](err); ok {
		return withStatus
	}
	if refusal, ok := errors.AsType[*limit.Refusal](err); ok {
		return refused(refusal, errors.Is(err, fault.ErrConflict))
	}
	switch {
	case errors.Is(err, fault.ErrConflict):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, fault.ErrForbidden):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, fault.ErrInvalid):
		return huma.Error400BadRequest(err.Error())
	case errors.Is(err, fault.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case ctx.Err() == nil:
		a.Log.Error("a request failed", "operation", op.id, "error", err)
	}
	return huma.Error503ServiceUnavailable("gasto cannot use its database just now; try again, and see the server's log")
}

const needMetadata = "need"

// adapter puts huma's routes behind the server's check of keys.
type adapter struct{ server *server.Server }

func (a adapter) Handle(op *huma.Operation, handle func(huma.Context)) {
	need, _ := op.Metadata[needMetadata].(access.Need) // the server refuses a route without one
	a.server.Handle(server.Route{
		Pattern: op.Method + " " + op.Path, Need: need,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
				r.Header.Set("Content-Type", "application/json") // curl -d calls any body a form
			}
			access.Strip(r)
			handle(humago.NewContext(op, r, w))
		}),
	})
}

// ServeHTTP is never reached: the server does the routing.
func (adapter) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

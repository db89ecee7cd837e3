// Package api serves the operations of package service below /api/v1, with their OpenAPI
// document. It has no code for any one operation. Start with Mount.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/service"
)

// api is what the routes share.
type api struct {
	*server.Server
	// heavySlots limits how many heavy operations run at once.
	heavySlots chan struct{}
}

// Mount adds the API to a server.
func Mount(s *server.Server) {
	config := huma.DefaultConfig("gasto", "1")
	config.Info.Description = "What a workspace's AI agents spend, and why. The key decides the workspace."
	// huma's own web pages load scripts from other hosts, and its default hooks add
	// fields to the answers that the command line does not have.
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.Schemas = newSchemas()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}

	routes := huma.NewAPI(config, adapter{s})
	a := &api{s, make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	for _, op := range service.Operations() {
		spec := op.Describe()
		op.Register(routes, routeOf(spec), func(ctx context.Context, run func(service.Env) error) error {
			return a.httpError(ctx, spec, a.serve(ctx, spec, run))
		})
	}
	a.serveDocument(routes.OpenAPI())
	s.Every(server.Job{Name: "ledger", Period: time.Second, Run: s.Ledger.CatchUp})
}

// needMetadata is the key under which a huma route carries its access.Need to the adapter.
const needMetadata = "need"

func routeOf(spec service.Spec) huma.Operation {
	method, path := spec.MethodAndPath()
	return huma.Operation{
		Method: method, Path: service.Prefix + path, OperationID: spec.ID, Summary: spec.Summary,
		Description:  "Needs a key with the role " + spec.Need.String() + ".",
		Security:     []map[string][]string{{"key": {}}},
		Metadata:     map[string]any{needMetadata: spec.Need},
		MaxBodyBytes: spec.MaxBodyBytes, BodyReadTimeout: spec.BodyTimeout,
		// A misspelt filter would otherwise return the whole bill.
		RejectUnknownQueryParameters: true,
	}
}

// serve runs an operation for the request's key. A read first books the settled holds.
func (a *api) serve(ctx context.Context, spec service.Spec, run func(service.Env) error) error {
	if method, _ := spec.MethodAndPath(); method == http.MethodGet {
		if err := a.Ledger.CatchUp(ctx); err != nil {
			return err
		}
	}
	if spec.Heavy {
		select {
		case a.heavySlots <- struct{}{}:
			defer func() { <-a.heavySlots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return run(a.Env(server.Caller(ctx)))
}

// refusedError is the answer to a run that may not start or go on.
type refusedError struct {
	huma.ErrorModel
	GoOn bool           `json:"go_on"`
	Stop *limit.Refusal `json:"stop"`
}

// httpError turns an operation's error into its answer. It returns nil for nil.
func (a *api) httpError(ctx context.Context, spec service.Spec, err error) error {
	if err == nil {
		return nil
	}
	if withStatus, ok := errors.AsType[huma.StatusError](err); ok {
		return withStatus
	}
	status, _ := service.Statuses(err)
	if refusal, ok := errors.AsType[*limit.Refusal](err); ok {
		model := huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: refusal.Error()}
		return &refusedError{ErrorModel: model, Stop: refusal}
	}
	if status != http.StatusServiceUnavailable || errors.Is(err, meter.ErrRepricing) {
		return huma.NewError(status, err.Error())
	}
	if ctx.Err() == nil {
		a.Log.Error("a request failed", "operation", spec.ID, "error", err)
	}
	return huma.NewError(status, service.Unavailable)
}

// serveDocument serves the OpenAPI document, which is the same for every install.
func (a *api) serveDocument(document *huma.OpenAPI) {
	allowNull(document.Components.Schemas)
	encode := sync.OnceValues(func() ([]byte, error) { return json.Marshal(document) })
	a.Handle(server.Route{
		Pattern: "GET " + service.Prefix + "/openapi.json", Need: access.Open,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			encoded, err := encode()
			if err != nil {
				server.Problem(w, http.StatusInternalServerError, err.Error())
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(encoded) // it fails only if the caller has disconnected
		}),
	})
}

// adapter adds huma's routes to the server, which checks their keys.
type adapter struct{ server *server.Server }

func (a adapter) Handle(op *huma.Operation, handle func(huma.Context)) {
	need, _ := op.Metadata[needMetadata].(access.Need) // the server refuses a route without one
	a.server.Handle(server.Route{
		Pattern: op.Method + " " + op.Path, Need: need,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
				r.Header.Set("Content-Type", "application/json") // curl -d labels any body as a form
			}
			access.Strip(r)
			handle(humago.NewContext(op, r, w))
		}),
	})
}

// ServeHTTP is never reached: the server does the routing.
func (adapter) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/interfaces/gateway"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

// execRoutes are the upstreams of a private gateway. It is a launch.Gateway, and
// gains routes while it serves, as the command starts clients.
type execRoutes struct {
	origin, secret string
	config         *config.Config
	// server is the address of this machine's, if one is running, and keys are its keys.
	server string
	keys   []access.Key

	mu     sync.Mutex
	routes map[string]execRoute
	// scratch is a folder that goes with the gateway, if one was needed.
	scratch string
}

type execRoute struct {
	provider *gateway.Provider
	// refusal, if set, is why every call is refused.
	refusal string
	// byLocation, if set, has Vertex AI's providers, since each location has a host of its own.
	byLocation map[string]*gateway.Provider
}

func (a *app) newExecRoutes(ctx context.Context) (r *execRoutes, err error) {
	r = &execRoutes{secret: access.NewSecret(), routes: map[string]execRoute{}}
	if r.config, err = config.Load(a.home); err != nil {
		return nil, err
	}
	if r.server, err = a.Senders.ServerURL(ctx); err != nil {
		return nil, err
	}
	r.keys, err = a.Auth.Keys(ctx)
	return r, err
}

// find returns the route for a path that begins with its name.
func (r *execRoutes) find(path string) execRoute {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, below, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	route := r.routes[name]
	location, _ := wire.SplitVertex("/" + below)
	if route.byLocation == nil || strings.Trim(location, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return route
	}
	if route.byLocation[location] == nil {
		upstream := route.provider.Provider
		upstream.URL = launch.VertexURL(location)
		route.byLocation[location], _ = gateway.NewProvider(upstream, os.Getenv) // it has no key_env, and a sound URL
	}
	route.provider = route.byLocation[location]
	return route
}

// add serves a route under a name, or under that name with a number if it is taken.
func (r *execRoutes) add(name, path string, route execRoute) launch.Address {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, taken := r.routes[name]; taken {
		name = fmt.Sprint(name, "-", len(r.routes))
	}
	r.routes[name] = route
	return launch.Address{Origin: r.origin, Secret: r.secret, Path: name + path}
}

// Route implements launch.Gateway.
func (r *execRoutes) Route(name string, to settings.Route, getenv func(string) string) (launch.Address, error) {
	if path, ours := strings.CutPrefix(to.URL, r.origin+"/"); ours { // inherited from a client further up
		return launch.Address{Origin: r.origin, Secret: r.secret, Path: strings.TrimPrefix(path, r.secret+"/")}, nil
	}
	var route execRoute
	upstream, path, key := r.upstream(to, getenv)
	if upstream.URL == "" && to.Cloud == launch.Vertex {
		upstream.URL, route.byLocation = launch.VertexURL(""), map[string]*gateway.Provider{}
	}
	if getenv(upstream.KeyEnv) == "" {
		upstream.KeyEnv = "" // the command brings its own
	}
	if upstream.Format == config.Bedrock {
		upstream.Region = cmp.Or(upstream.Region, getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))
		if !canCallBedrock(upstream, key, getenv) {
			return launch.Address{}, launch.ErrNoCredentials
		}
	}
	provider, err := gateway.NewProvider(upstream, getenv)
	if err != nil {
		return launch.Address{}, fmt.Errorf("the base URL that is set for %s cannot be used: %w", name, err)
	}
	provider.GastoKey = key
	route.provider = provider
	return r.add(name, path, route), nil
}

// upstream returns the provider that stands for a route, the path that callers add,
// and a gasto key if the provider is itself a gasto server.
func (r *execRoutes) upstream(to settings.Route, getenv func(string) string) (upstream config.Provider, path, key string) {
	upstream, path = r.section(to)
	if to.URL == "" {
		return upstream, path, "" // a gasto key is never for the maker
	}
	key = to.Key
	if inPlace := getenv(strings.ToUpper(to.Format) + "_API_KEY"); key == "" && settings.IsKey(inPlace) {
		key = inPlace
	}
	// This machine's server would count each call again, so its provider is called directly.
	origin := settings.Origin(to.URL)
	isOurs := slices.ContainsFunc(r.keys, func(k access.Key) bool { return k.Hash == access.HashOf(key) })
	if origin != "" && (isOurs || origin == r.server) {
		served, below, _ := strings.Cut(strings.TrimPrefix(to.URL, origin+"/"), "/")
		if section, listed := r.config.Provider(served); listed {
			return section, strings.TrimRight("/"+below, "/"), ""
		}
	}
	return upstream, path, key
}

// section returns the provider in gasto.toml for a route, or else one whose name picks the right prices.
func (r *execRoutes) section(to settings.Route) (upstream config.Provider, path string) {
	if to.Cloud == launch.Vertex && to.URL == "" {
		if to.Format == config.Anthropic {
			path = "/v1" // its clients leave the version to the base URL
		}
		section, _ := r.config.Provider(launch.Vertex)
		section.Name, section.Format = launch.Vertex, to.Format
		return section, path
	}
	if to.Format == config.OpenAI && strings.Contains(settings.Origin(to.URL), ".azure.") {
		to.Cloud = launch.Azure
	}
	upstream, path, listed := r.config.Upstream(to.Format, to.URL)
	if !listed && to.Cloud != "" {
		upstream.Name = to.Cloud
	}
	return upstream, path
}

// canCallBedrock reports whether a call can go on without its signature, which is made for one address.
func canCallBedrock(upstream config.Provider, gastoKey string, getenv func(string) string) bool {
	signs := cmp.Or(getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"), getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")) != ""
	needsNone := cmp.Or(upstream.KeyEnv, gastoKey, getenv("AWS_BEARER_TOKEN_BEDROCK")) != "" ||
		settings.On(getenv("CLAUDE_CODE_SKIP_BEDROCK_AUTH")) || settings.On(getenv("CLAUDE_CODE_SKIP_MANTLE_AUTH"))
	return signs && upstream.Region != "" || needsNone && cmp.Or(upstream.URL, upstream.Region) != ""
}

// Refuse implements launch.Gateway.
func (r *execRoutes) Refuse(format, reason string) launch.Address {
	// It is never called, and only gives errors their form. With these values it cannot fail.
	provider, _ := gateway.NewProvider(config.Provider{Name: format, URL: r.origin}, func(string) string { return "" })
	return r.add(format, "", execRoute{provider: provider, refusal: reason})
}

// WriteFile implements launch.Gateway.
func (r *execRoutes) WriteFile(name string, content []byte) (path string, err error) {
	dir, err := r.newFolder()
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, name)
	return path, os.WriteFile(path, content, 0o600)
}

// newFolder makes a folder that only the user can read, and that goes with the gateway.
func (r *execRoutes) newFolder() (dir string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scratch == "" {
		if r.scratch, err = os.MkdirTemp("", "gasto-exec"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(r.scratch, "")
}

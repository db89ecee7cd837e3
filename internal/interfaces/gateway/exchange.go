package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

// exchange is one request of a caller's, and its answer.
type exchange struct {
	*Gateway
	provider *Provider
	key      *access.Key
	w        http.ResponseWriter
	control  *http.ResponseController
	r        *http.Request
	// path is escaped, and lies below the provider's name.
	path    string
	claimed int64 // bytes of bodies
	// resends says that the body is still needed after it has been sent.
	resends bool
}

// refusal is an error that is the caller's to hear.
type refusal wire.Refusal

func (r refusal) Error() string { return r.Message }

// errCut says that an answer has begun and cannot be finished.
var errCut = errors.New("the answer was cut")

// Serve forwards a request at /NAME/… to a provider, on behalf of a key.
func (g *Gateway) Serve(w http.ResponseWriter, r *http.Request, p *Provider, key *access.Key) {
	x := &exchange{Gateway: g, provider: p.serving(r), key: key, w: w, control: http.NewResponseController(w), r: r, path: pathBelow(r)}
	defer x.unclaim()
	access.Strip(r)
	if err := x.serve(); err != nil {
		x.fail(err)
	}
}

// pathBelow returns the escaped path after the provider's name.
func pathBelow(r *http.Request) string {
	_, below, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	return "/" + below
}

func (x *exchange) serve() error {
	if slices.ContainsFunc(strings.FieldsFunc(x.r.URL.Path, func(r rune) bool { return r == '/' || r == '\\' }),
		func(part string) bool { return part == ".." || part == "." }) {
		return refusal{wire.BadRequest, "a path cannot have . or .. in it"}
	}
	if x.r.Header.Get("Upgrade") == "websocket" {
		// Codex then asks again over HTTP, which can be metered.
		http.Error(x.w, "gasto meters HTTP, and not WebSockets", http.StatusUpgradeRequired)
		return nil
	}

	route := x.provider.format.Route(x.r.Method, x.path)
	if x.r.Header.Get("X-Http-Method-Override") != "" || strings.Contains(x.r.URL.RawQuery, "httpMethod") {
		route = wire.Route{Reason: "the request overrides its method"}
	}
	if route.Billing == wire.Unmeterable && !x.provider.AllowUnmetered {
		return x.unmeterable(route.Reason)
	}
	if route.Billing == wire.Private {
		if err := x.guard(route.Kind, route.ID); err != nil {
			return err
		}
	}
	sent, plain, err := x.readBody()
	switch {
	case err != nil:
		return err
	case route.Billing == wire.Metered:
		return x.serveCall(route, sent, plain)
	case route.Billing == wire.Batched:
		return x.makeBatch(route, sent, plain)
	case route.Kind != "":
		return x.serveObject(route, sent, plain)
	}
	return x.pass(sent)
}

// serveCall meters a request whose body is given as it was sent, and decoded.
func (x *exchange) serveCall(route wire.Route, sent, plain []byte) error {
	request, err := x.readRequest(route, plain)
	switch {
	case err != nil:
		return refusal{wire.BadRequest, err.Error()}
	case request.Unmeterable != "" && x.provider.AllowUnmetered:
		return x.pass(sent)
	case request.Unmeterable != "":
		return x.unmeterable(request.Unmeterable)
	case request.HidesUsage:
		x.r.Header.Del("Content-Encoding")
	default:
		request.Body = sent
	}
	if err := x.guardMentions(&request, plain); err != nil {
		return err
	}
	admission, err := x.describe(&request)
	if err != nil {
		return err
	}
	if x.answerWillShowModel(&request) {
		cost := ledger.UnknownModelCost(admission.Call.Usage, admission.Worst)
		cost.Unbounded = admission.Unbounded
		admission.Cost = &cost
	}
	if x.provider.Policies != nil {
		return x.steer(route, plain, &request, admission)
	}
	return x.meterCall(&request, admission)
}

func (x *exchange) unmeterable(reason string) error {
	return refusal{wire.BadRequest, fmt.Sprintf(
		"this request may cost money that gasto cannot meter: %s. To let such requests pass uncounted, set allow_unmetered = true under [providers.%s] in gasto.toml.",
		reason, x.provider.Name)}
}

// pass forwards a request that is not metered.
func (x *exchange) pass(body []byte) error {
	up, err := x.send(body, 0)
	defer up.close()
	if err != nil {
		return err
	}
	return x.relayAsItIs(up)
}

func (x *exchange) relayAsItIs(up *upstream) error {
	return x.relay(up, func(chunk []byte, _ bool) ([]byte, error) { return chunk, nil })
}

// meterCall holds, forwards and settles. However it ends, the hold is settled.
func (x *exchange) meterCall(request *wire.Request, admission *ledger.Request) (err error) {
	c := &call{exchange: x, request: request}
	if err := c.admit(admission, x.provider.Wait.Duration); err != nil {
		return err
	}
	defer func() { err = cmp.Or(c.settle(), err) }()

	body := request.Body
	request.Body = nil
	up, err := c.ask(body)
	if err != nil {
		return err
	}
	defer up.close()
	return x.relay(up, c.take)
}

// fail tells the caller what went wrong, in a way that makes it do the right thing.
func (x *exchange) fail(err error) {
	told, isRefusal := errors.AsType[refusal](err)
	over, isLimit := errors.AsType[*limit.Refusal](err)
	switch {
	case errors.Is(err, errCut):
		panic(http.ErrAbortHandler) // so that a cut answer does not pass for a whole one
	case x.r.Context().Err() != nil:
		return
	case isRefusal:
	case isLimit:
		x.w.Header().Set("Gasto-Limit", string(over.Limit))
		if over.Limit == limit.NoPrice && x.provider.azure {
			over.Message += fmt.Sprintf(" If it is a deployment, name its model under [providers.%s.models] in gasto.toml instead.", x.provider.Name)
		}
		told = (refusal{wire.OverLimit, over.Error()})
		if over.Busy {
			told.Kind = wire.Unavailable
		} else if x.Refused != nil {
			x.Refused(over)
		}
	case errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrConflict):
		told = refusal{wire.BadRequest, err.Error()}
	default:
		x.log.Error("a call could not be written down", "provider", x.provider.Name, "error", err)
		told = refusal{wire.Unavailable, "gasto cannot use its database just now, and makes no call that it cannot count; try again"}
	}
	x.provider.Refuse(x.w, x.r, told.Kind, told.Message)
}

// Package web serves the dashboard: pages that the server draws, from the same
// methods as the command line's answers. They load nothing from other hosts,
// and need script only for the values on hover.
package web

import (
	"errors"
	"net/http"
	"runtime"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

// Options are what differs from one dashboard to the next.
type Options struct {
	// Hosts are the names by which browsers may ask for pages, beyond this
	// machine's own addresses.
	Hosts []string
	// MadeUp marks every page as a demo's.
	MadeUp bool
}

// site is what the pages share.
type site struct {
	*server.Server
	Options
	origins *http.CrossOriginProtection
	// reading bounds the pages at work, each of which may hold a whole history.
	reading chan struct{}
}

// Mount adds the dashboard to a server.
func Mount(s *server.Server, o Options) {
	st := &site{s, o, http.NewCrossOriginProtection(), make(chan struct{}, 2*runtime.GOMAXPROCS(0))}

	st.open("GET /assets/{name}", serveAsset)
	st.open("GET /signin", st.signInByLink)
	st.open("POST /signin", st.signInByKey)
	st.open("POST /signout", st.signOut)

	st.page("GET /{$}", access.Read, (*visit).overview)
	st.page("GET /explore", access.Read, (*visit).explore)
	st.page("GET /explore/report.csv", access.Read, (*visit).download)
	st.page("GET /runs", access.Read, (*visit).runs)
	st.page("GET /runs/{run}", access.Read, (*visit).run)
	st.page("GET /findings", access.Read, (*visit).findings)
	st.page("GET /budgets", access.Read, (*visit).budgets)

	st.page("POST /actions/set-budget", access.Manage, (*visit).setBudget)
	st.page("POST /actions/remove-budget", access.Manage, (*visit).removeBudget)
	st.page("POST /actions/top-up", access.Manage, (*visit).topUp)
	st.page("POST /actions/decide", access.Manage, (*visit).decide)
	st.page("POST /actions/cancel-run", access.Manage, (*visit).cancelRun)
	st.page("POST /actions/dismiss-alert", access.Manage, (*visit).dismissAlert)
	st.page("POST /actions/create-key", access.Manage, (*visit).createKey)
	st.page("POST /actions/revoke-key", access.Manage, (*visit).revokeKey)
}

// open adds a route that needs no key.
func (s *site) open(pattern string, handle http.HandlerFunc) {
	s.Handle(server.Route{Pattern: pattern, Need: access.Open, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			handle(w, r)
		}
	})})
}

// page adds a route that needs a session or a key.
func (s *site) page(pattern string, need access.Need, answer func(*visit) error) {
	handle := func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.reading <- struct{}{}:
			defer func() { <-s.reading }()
		case <-r.Context().Done():
			return
		}
		access.Strip(r) // a key in the address must not find its way into links
		v := s.newVisit(w, r, server.Caller(r.Context()))
		err := s.Ledger.CatchUp(r.Context())
		if err == nil {
			err = answer(v)
		}
		if err != nil {
			v.problem(s.explain(r, err))
		}
	}
	s.HandlePage(server.Route{Pattern: pattern, Need: need, Handler: http.HandlerFunc(handle), Refuse: s.refuse}, s.doorman)
}

// mistake is a form or an address that cannot be used as it is.
type mistake struct{ error }

// explain gives an error its status and words. Those of one that is not the
// visitor's doing go to the log alone, since they may name the server's files.
func (s *site) explain(r *http.Request, err error) (status int, message string) {
	_, refused := errors.AsType[*limit.Refusal](err)
	_, mistaken := errors.AsType[mistake](err)
	switch {
	case refused, errors.Is(err, fault.ErrConflict), errors.Is(err, auth.ErrKeyExists):
		return http.StatusConflict, err.Error()
	case errors.Is(err, fault.ErrForbidden):
		return http.StatusForbidden, err.Error()
	case mistaken, errors.Is(err, fault.ErrInvalid):
		return http.StatusBadRequest, err.Error()
	case errors.Is(err, fault.ErrNotFound), errors.Is(err, auth.ErrNoSuchKey):
		return http.StatusNotFound, err.Error()
	case r.Context().Err() == nil:
		s.Log.Error("a page failed", "route", r.Pattern, "error", err)
	}
	return http.StatusServiceUnavailable, "gasto cannot use its database just now; try again, and see the server's log"
}

package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gasto-dev/gasto/internal/rules/access"
)

// SessionFinder returns the key that a browser's session acts for, or nil if the request
// has no session. It returns false if it has answered the request itself.
type SessionFinder func(http.ResponseWriter, *http.Request) (key *access.Key, goOn bool)

// HandlePage adds a route that takes a session in the place of a key. A key in the request
// wins over a session. The route must have a Refuse.
func (s *Server) HandlePage(route Route, findSession SessionFinder) {
	byKey := s.guard(route)
	s.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		key, goOn := findSession(w, r)
		switch {
		case !goOn:
		case key == nil || access.Secret(r) != "":
			byKey(w, r)
		case !route.Need.MetBy(key.Role):
			message := fmt.Sprintf("this needs the role %s, and %s has %s", route.Need, key.Name, key.Role)
			route.Refuse(w, r, AuthFailure{http.StatusForbidden, message, key})
		default:
			route.Handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, key)))
		}
	})
	s.routes = append(s.routes, route)
}

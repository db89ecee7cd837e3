package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gasto-dev/gasto/internal/rules/access"
)

// Doorman stands before a route that browsers use. It returns the key that a
// request's session acts for, which is nil if it has none, or else answers the
// request itself and returns false.
type Doorman func(http.ResponseWriter, *http.Request) (session *access.Key, goOn bool)

// HandlePage adds a closed route that a session opens as its key would. The
// route must have a Refuse.
func (s *Server) HandlePage(route Route, doorman Doorman) {
	byKey := s.guard(route)
	s.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
		switch key, goOn := doorman(w, r); {
		case !goOn:
		case key == nil || access.Secret(r) != "":
			byKey(w, r)
		case !route.Need.MetBy(key.Role):
			route.Refuse(w, r, Refusal{http.StatusForbidden, fmt.Sprintf("this needs the role %s, and %s has %s", route.Need, key.Name, key.Role), key})
		default:
			route.Handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, key)))
		}
	})
	s.routes = append(s.routes, route)
}

package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

// document serves the OpenAPI document, which is the same for every install.
func (a *api) document() {
	allowNull(a.huma.OpenAPI().Components.Schemas)
	encode := sync.OnceValues(func() ([]byte, error) { return json.Marshal(a.huma.OpenAPI()) })
	a.Handle(server.Route{
		Pattern: "GET " + prefix + "/openapi.json", Need: access.Open,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			document, err := encode()
			if err != nil {
				server.Problem(w, http.StatusInternalServerError, err.Error())
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(document) // a caller that has left needs no answer
		}),
	})
}

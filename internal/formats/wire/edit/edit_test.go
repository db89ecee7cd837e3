package edit

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

func TestAnotherModelIsNamedInACloudsPath(t *testing.T) {
	const vertex = "/v1/projects/p/locations/l/publishers/anthropic/models/"
	for _, c := range []struct {
		route                          wire.Route
		path, body, wantPath, wantBody string
	}{
		{wire.Route{Endpoint: wire.Chat, Model: "big"}, "/openai/deployments/big/chat/completions", `{"model":"big"}`, "/openai/deployments/small/chat/completions", `{"model":"small"}`},
		{wire.Route{Endpoint: wire.Messages, Model: "big"}, vertex + "big:rawPredict", `{}`, vertex + "small:rawPredict", `{}`},
		{wire.Route{Endpoint: wire.Messages, Model: "big", Stream: true}, vertex + "big:streamRawPredict", `{}`, vertex + "small:streamRawPredict", `{}`},
	} {
		if path, body := Model(c.route, c.path, []byte(c.body), "small"); path != c.wantPath || string(body) != c.wantBody {
			t.Errorf("%s became %s %s", c.path, path, body)
		}
	}
}

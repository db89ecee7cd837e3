package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// providerKey is the server's own key for the scripted provider.
const providerKey = "made-up-provider-key"

// gatewayed is a server in front of a scripted provider, which it serves under
// the name of each format.
type gatewayed struct {
	*served
	provider *scripted.Provider
	upstream string
	agent    string // a key
}

// newGateway starts both. Settings are more lines for each provider's section.
func newGateway(t *testing.T, script func(*scripted.Call) scripted.Script, settings string) *gatewayed {
	t.Helper()
	g := &gatewayed{provider: &scripted.Provider{Script: script}}
	upstream := httptest.NewServer(g.provider)
	t.Cleanup(upstream.Close)
	g.upstream = upstream.URL

	h, config := newHome(t), ""
	for _, format := range []string{"anthropic", "openai", "bedrock", "gemini"} {
		config += fmt.Sprintf("[providers.%s]\nurl = %q\nkey_env = \"PROVIDER_KEY\"\n%s\n", format, upstream.URL, settings)
	}
	h.write("gasto/gasto.toml", config)
	h.env = []string{"PROVIDER_KEY=" + providerKey}
	g.served, g.agent = h.serve(), h.key("agent")
	return g
}

func always(script scripted.Script) func(*scripted.Call) scripted.Script {
	return func(*scripted.Call) scripted.Script { return script }
}

// A dime is a call for ten cents: 4,000 tokens out of Opus 5, and none in.
var dime = scripted.Script{Usage: spend.Usage{Output: 4000}, Text: "ok"}

const dimeRequest = `{"model":"claude-opus-5","max_tokens":4000,"messages":[{"role":"user","content":"hi"}]}`

// message sends an Anthropic request with the agent's key.
func (g *gatewayed) message(body string, headers ...string) answer {
	g.t.Helper()
	return g.send(http.MethodPost, "/anthropic/v1/messages", g.agent, body, headers...)
}

// atOnce sends a request many times together, and counts the answers by status.
// Those that got none count under 0.
func (g *gatewayed) atOnce(n int, body string, headers ...string) map[int]int {
	statuses := map[int]int{}
	var mutex sync.Mutex
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			a, err := g.try(http.MethodPost, "/anthropic/v1/messages", g.agent, body, headers...)
			if err != nil {
				a.status = 0
			}
			mutex.Lock()
			defer mutex.Unlock()
			statuses[a.status]++
		})
	}
	callers.Wait()
	return statuses
}

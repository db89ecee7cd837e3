package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

const (
	novaPro, novaLite = "us.amazon.nova-pro-v1:0", "us.amazon.nova-lite-v1:0"
	opus, haiku       = "claude-opus-5", "claude-haiku-4-5"

	allTiers = `
[tiers.anthropic]
economy = "` + haiku + `"
premium = "` + opus + `"
[tiers.bedrock]
economy = "` + novaLite + `"
premium = "` + novaPro + `"
[tiers.openai]
economy = "gpt-5-nano"
[tiers.gemini]
economy = "gemini-2.5-flash-lite"
`
)

// newPolicyGateway starts a gateway with tiers and policies in front of a provider.
func newPolicyGateway(t *testing.T, provider http.Handler, policies string) *gatewayServer {
	t.Helper()
	return startGateway(t, provider, policies+"\n", "")
}

// converse sends a Bedrock Converse request for Nova Pro.
func (g *gatewayServer) converse(text string, headers ...string) answer {
	g.t.Helper()
	body := fmt.Sprintf(`{"messages":[{"role":"user","content":[{"text":%q}]}],"inferenceConfig":{"maxTokens":100}}`, text)
	return g.send(http.MethodPost, "/bedrock/model/us.amazon.nova-pro-v1%3A0/converse", g.agent, body, headers...)
}

// modelsAsked returns the model of each request that reached the provider.
func (g *gatewayServer) modelsAsked() (models []string) {
	for _, call := range g.provider.Calls() {
		models = append(models, call.Model)
	}
	return models
}

func wantHeaders(t *testing.T, got answer, namesAndValues ...string) {
	t.Helper()
	for i := 0; i < len(namesAndValues); i += 2 {
		if name, want := namesAndValues[i], namesAndValues[i+1]; got.header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, got.header.Get(name), want)
		}
	}
}

// saving stops the server, so that its last edits are written, and returns what they saved.
func (g *gatewayServer) saving() float64 {
	g.stop()
	var measured struct {
		Saving float64 `json:"saving_usd"`
	}
	g.json(&measured, "savings")
	return measured.Saving
}

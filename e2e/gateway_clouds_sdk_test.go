//go:build sdk

package e2e

import (
	"fmt"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"google.golang.org/genai"
	"google.golang.org/genai/interactions/models/interactions"
	"google.golang.org/genai/interactions/models/operations"
)

// openAI returns the options with which OpenAI's SDK calls a path of the gateway.
func (g *gatewayServer) openAI(path, key string) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(g.url + path), option.WithAPIKey(key), option.WithMaxRetries(0)}
}

func TestAzureNamesAResponsesModelInAHeader(t *testing.T) {
	var provider cannedProvider
	g := gatewayTo(t, provider.ServeHTTP, "openai", "azure")
	g.ok("budgets", "set", "all", "--limit", "1", "--per", "month")
	const response = `{"model":"shop","status":"completed","usage":{"input_tokens":10000,"output_tokens":1000}}`
	for _, header := range [][]string{{"X-Ms-Served-Model", "gpt-5.4-2026-03-05"}, nil} {
		provider.say(response, header...)
		wantStatus(t, "a response", g.send("POST", "/azure/openai/v1/responses", g.agent, `{"model":"shop","input":"hi"}`), 200)
	}
	provider.say(chatAnswer("gpt-5.4-2026-03-05"))
	chats := openai.NewChatCompletionService(g.openAI("/azure/openai/v1", g.agent)...)
	_, err := chats.New(t.Context(), openai.ChatCompletionNewParams{Model: "mall", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")}})
	must(t, err)
	wantUSD(t, "the three", g.by("model")["gpt-5.4-2026-03-05"].Cost, 0.12)
}

func TestGeminisInteractionsAreMetered(t *testing.T) {
	var provider cannedProvider
	g := gatewayTo(t, provider.ServeHTTP, "gemini", "gemini")
	g.ok("budgets", "set", "all", "--limit", "5", "--per", "month")
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: g.agent, HTTPOptions: genai.HTTPOptions{BaseURL: g.url + "/gemini"}})
	must(t, err)
	// 8,000 tokens in at $0.30, 2,000 cached at $0.03, 1,500 out at $2.50, and one grounded prompt at $0.035.
	const ended = `{"id":"i%d","model":"gemini-2.5-flash","status":"completed","steps":[{"type":"model_output","content":[{"type":"text","text":"ok"}]}],` +
		`"usage":{"total_input_tokens":10000,"total_cached_tokens":2000,"total_output_tokens":1000,"total_thought_tokens":500,"total_tokens":11500,` +
		`"grounding_tool_count":[{"type":"google_search","count":3}]}}`
	const events = `data: {"event_type":"interaction.created","interaction":{"id":"i2","status":"in_progress"}}` + "\n\n" +
		`data: {"event_type":"step.delta","index":0,"delta":{"type":"text","text":"ok"}}` + "\n\n" +
		`data: {"event_type":"step.stop","index":0,"usage":{"total_input_tokens":10000,"total_output_tokens":1}}` + "\n\n" +
		`data: {"event_type":"interaction.completed","interaction":` + ended + "}\n\n"

	provider.say(fmt.Sprintf(ended, 1))
	_, err = client.Interactions.Create(t.Context(), operations.CreateInteractionRequest{Body: operations.NewCreateInteractionRequestBody(
		interactions.CreateModelInteraction{Model: "gemini-2.5-flash", Input: new(interactions.NewInteractionsInput("hi"))},
	)})
	must(t, err)
	wantUSD(t, "an interaction", g.total().Cost, 0.04121)

	ask := func(settings string) answer {
		return g.send("POST", "/gemini/v1beta/interactions", g.agent, `{"input":[{"type":"user_input","content":[{"type":"text","text":"hi"}]}],`+settings+"}")
	}
	provider.say(fmt.Sprintf(events, 2))
	wantStatus(t, "a stream", ask(`"model":"gemini-2.5-flash","stream":true`), 200)
	wantStatus(t, "one in the background", ask(`"model":"gemini-2.5-flash","background":true`), 400)
	wantStatus(t, "an agent's", ask(`"agent":"deep-research"`), 400)
	wantUSD(t, "with a streamed one", g.total().Cost, 2*0.04121)
	wantUSD(t, "the estimated part", g.total().Estimated, 0)
}

//go:build sdk

package sdk

import (
	"context"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/gasto-dev/gasto/internal/spend"
)

func anthropicCalls() []Call {
	return []Call{
		{Name: "messages", Format: "anthropic", Model: "claude-sonnet-5-5", run: messages},
		{Name: "messages-stream", Format: "anthropic", Model: "claude-sonnet-5-5", Stream: true, run: messages},
	}
}

func messages(ctx context.Context, to Target, c Call) (Outcome, error) {
	// A service, unlike a client, takes nothing from the environment.
	service := anthropic.NewMessageService(option.WithBaseURL(to.URL), option.WithAPIKey(to.Key),
		option.WithHTTPClient(to.client()))
	params := anthropic.MessageNewParams{
		Model: c.Model, MaxTokens: MaxOutput,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(Prompt))},
	}
	if !c.Stream {
		message, err := service.New(ctx, params)
		if err != nil {
			return Outcome{}, err
		}
		return messageOutcome(message), nil
	}
	var message anthropic.Message
	stream := service.NewStreaming(ctx, params)
	defer stream.Close() //nolint:errcheck // Err has what matters
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return Outcome{}, err
		}
	}
	return messageOutcome(&message), stream.Err()
}

func messageOutcome(message *anthropic.Message) Outcome {
	u := message.Usage
	out := Outcome{Usage: spend.Usage{
		Input: u.InputTokens, CacheRead: u.CacheReadInputTokens, Output: u.OutputTokens,
		CacheWrite5m: u.CacheCreation.Ephemeral5mInputTokens, CacheWrite1h: u.CacheCreation.Ephemeral1hInputTokens,
		WebSearches: u.ServerToolUse.WebSearchRequests,
	}}
	for _, block := range message.Content {
		out.Text += block.Text
		if block.Type == "tool_use" {
			out.Tools = append(out.Tools, block.Name)
		}
	}
	return out
}

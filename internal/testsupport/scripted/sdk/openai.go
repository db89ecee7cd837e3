//go:build sdk

package sdk

import (
	"cmp"
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/gasto-dev/gasto/internal/spend"
)

func openAICalls() []Call {
	const model = "gpt-6.1-sol"
	return []Call{
		{Name: "chat", Format: "openai", Model: model, run: chat},
		{Name: "chat-stream", Format: "openai", Model: model, Stream: true, run: chat},
		{Name: "chat-stream-without-usage", Format: "openai", Model: model, Stream: true, NoUsage: true, run: chat},
		{Name: "responses", Format: "openai", Model: model, run: respond},
		{Name: "responses-stream", Format: "openai", Model: model, Stream: true, run: respond},
		{Name: "embeddings", Format: "openai", Model: "text-embedding-3-small", NoText: true, run: embeddings},
		{Name: "images", Format: "openai", Model: "gpt-image-1", NoText: true, run: images},
	}
}

func (t Target) openAI() []option.RequestOption {
	return []option.RequestOption{
		option.WithBaseURL(t.URL + "/v1"), option.WithAPIKey(t.Key), option.WithHTTPClient(t.client()),
	}
}

// inclusive converts counts in which the input includes the cached tokens.
func inclusive(input, read, written, output int64) spend.Usage {
	return spend.Usage{Input: input - read - written, CacheRead: read, CacheWrite5m: written, Output: output}
}

func chat(ctx context.Context, to Target, c Call) (Outcome, error) {
	service := openai.NewChatCompletionService(to.openAI()...)
	params := openai.ChatCompletionNewParams{
		Model: c.Model, MaxCompletionTokens: openai.Int(MaxOutput),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(Prompt)},
	}
	if !c.Stream {
		completion, err := service.New(ctx, params)
		if err != nil {
			return Outcome{}, err
		}
		return chatOutcome(completion), nil
	}
	if !c.NoUsage {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	var sum openai.ChatCompletionAccumulator
	stream := service.NewStreaming(ctx, params)
	defer stream.Close() //nolint:errcheck // Err has what matters
	for stream.Next() {
		if !sum.AddChunk(stream.Current()) {
			return Outcome{}, errors.New("a chunk does not belong to the completion")
		}
		sum.Usage = stream.Current().Usage // the accumulator leaves out cache writes
	}
	return chatOutcome(&sum.ChatCompletion), stream.Err()
}

func chatOutcome(completion *openai.ChatCompletion) Outcome {
	u := completion.Usage
	out := Outcome{Usage: inclusive(u.PromptTokens, u.PromptTokensDetails.CachedTokens,
		u.PromptTokensDetails.CacheWriteTokens, u.CompletionTokens)}
	for _, choice := range completion.Choices {
		out.Text += choice.Message.Content
		for _, call := range choice.Message.ToolCalls {
			out.Tools = append(out.Tools, call.Function.Name)
		}
	}
	return out
}

func respond(ctx context.Context, to Target, c Call) (Outcome, error) {
	service := responses.NewResponseService(to.openAI()...)
	params := responses.ResponseNewParams{
		Model: c.Model, MaxOutputTokens: openai.Int(MaxOutput),
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(Prompt)},
	}
	if !c.Stream {
		response, err := service.New(ctx, params)
		if err != nil {
			return Outcome{}, err
		}
		return responseOutcome(response), nil
	}
	stream := service.NewStreaming(ctx, params)
	defer stream.Close() //nolint:errcheck // Err has what matters
	for stream.Next() {
		if event := stream.Current(); event.Type == "response.completed" {
			return responseOutcome(&event.Response), nil
		}
	}
	return Outcome{}, cmp.Or(stream.Err(), errors.New("the response was not completed"))
}

func responseOutcome(response *responses.Response) Outcome {
	u := response.Usage
	out := Outcome{
		Usage: inclusive(u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens,
			u.OutputTokens),
		Text: response.OutputText(),
	}
	for _, item := range response.Output {
		switch item.Type {
		case "function_call":
			out.Tools = append(out.Tools, item.Name)
		case "web_search_call":
			out.Usage.WebSearches++
		case "image_generation_call":
			out.Usage.Images++
		}
	}
	return out
}

func embeddings(ctx context.Context, to Target, c Call) (Outcome, error) {
	service := openai.NewEmbeddingService(to.openAI()...)
	reply, err := service.New(ctx, openai.EmbeddingNewParams{
		Model: c.Model, Input: openai.EmbeddingNewParamsInputUnion{OfString: openai.String(Prompt)},
	})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Usage: spend.Usage{Input: reply.Usage.PromptTokens}}, nil
}

func images(ctx context.Context, to Target, c Call) (Outcome, error) {
	service := openai.NewImageService(to.openAI()...)
	reply, err := service.Generate(ctx, openai.ImageGenerateParams{Model: c.Model, Prompt: Prompt})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Usage: spend.Usage{
		Input: reply.Usage.InputTokens, Output: reply.Usage.OutputTokens, Images: int64(len(reply.Data)),
	}}, nil
}

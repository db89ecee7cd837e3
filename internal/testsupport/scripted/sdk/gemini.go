//go:build sdk

package sdk

import (
	"context"

	"google.golang.org/genai"
)

func geminiCalls() []Call {
	return []Call{
		{Name: "generate", Format: "gemini", Model: "gemini-3.8-flash", run: generate},
		{Name: "generate-stream", Format: "gemini", Model: "gemini-3.8-flash", Stream: true, run: generate},
		{Name: "embed", Format: "gemini", Model: "gemini-embedding-001", NoUsage: true, NoText: true, run: embed},
	}
}

func (t Target) gemini(ctx context.Context) (*genai.Client, error) {
	return genai.NewClient(ctx, &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: t.Key,
		HTTPClient: t.client(), HTTPOptions: genai.HTTPOptions{BaseURL: t.URL},
	})
}

func generate(ctx context.Context, to Target, c Call) (out Outcome, err error) {
	client, err := to.gemini(ctx)
	if err != nil {
		return out, err
	}
	config := &genai.GenerateContentConfig{MaxOutputTokens: MaxOutput}
	if !c.Stream {
		response, err := client.Models.GenerateContent(ctx, c.Model, genai.Text(Prompt), config)
		if err == nil {
			out.addGenerated(response)
		}
		return out, err
	}
	for response, err := range client.Models.GenerateContentStream(ctx, c.Model, genai.Text(Prompt), config) {
		if err != nil {
			return out, err
		}
		out.addGenerated(response)
	}
	return out, nil
}

func (out *Outcome) addGenerated(response *genai.GenerateContentResponse) {
	if u := response.UsageMetadata; u != nil {
		out.Usage.Input = int64(u.PromptTokenCount - u.CachedContentTokenCount + u.ToolUsePromptTokenCount)
		out.Usage.CacheRead = int64(u.CachedContentTokenCount)
		out.Usage.Output = int64(u.CandidatesTokenCount + u.ThoughtsTokenCount)
	}
	for _, candidate := range response.Candidates {
		if grounding := candidate.GroundingMetadata; grounding != nil {
			out.Usage.WebSearches = int64(len(grounding.WebSearchQueries))
		}
		for _, part := range candidate.Content.Parts {
			out.Text += part.Text
			if part.FunctionCall != nil {
				out.Tools = append(out.Tools, part.FunctionCall.Name)
			}
			if part.InlineData != nil {
				out.Usage.Images++
			}
		}
	}
}

func embed(ctx context.Context, to Target, c Call) (Outcome, error) {
	client, err := to.gemini(ctx)
	if err == nil {
		_, err = client.Models.EmbedContent(ctx, c.Model, genai.Text(Prompt), nil)
	}
	return Outcome{}, err
}

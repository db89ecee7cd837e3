//go:build sdk

package sdk

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Bedrock's calls are signed with these and Target.Key.
const (
	Region          = "us-east-1"
	SecretAccessKey = "made-up-secret"
)

func bedrockCalls() []Call {
	const claude = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
	return []Call{
		{Name: "converse", Format: "bedrock", Model: "amazon.nova-pro-v1:0", run: converse},
		{
			Name: "converse-arn", Format: "bedrock", Model: "arn:aws:bedrock:us-east-1:123456789012:inference-profile/" + claude,
			run: converse,
		},
		{Name: "converse-stream", Format: "bedrock", Model: claude, Stream: true, run: converseStream},
		{Name: "invoke-claude", Format: "bedrock", Model: claude, run: invokeClaude},
		{Name: "invoke-claude-stream", Format: "bedrock", Model: claude, Stream: true, run: invokeClaudeStream},
		{Name: "invoke-titan", Format: "bedrock", Model: "amazon.titan-embed-text-v2:0", NoText: true, run: invokeTitan},
		{Name: "invoke-canvas", Format: "bedrock", Model: "amazon.nova-canvas-v1:0", NoText: true, run: invokeCanvas},
	}
}

func (t Target) bedrock() *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{
		Region: Region, BaseEndpoint: aws.String(t.URL), HTTPClient: t.client(),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: t.Key, SecretAccessKey: SecretAccessKey}, nil
		}),
	})
}

func conversation() ([]types.Message, *types.InferenceConfiguration) {
	content := []types.ContentBlock{&types.ContentBlockMemberText{Value: Prompt}}
	return []types.Message{{Role: types.ConversationRoleUser, Content: content}},
		&types.InferenceConfiguration{MaxTokens: aws.Int32(MaxOutput)}
}

func converseUsage(u *types.TokenUsage) spend.Usage {
	if u == nil {
		return spend.Usage{}
	}
	count := func(n *int32) int64 { return int64(aws.ToInt32(n)) }
	usage := spend.Usage{
		Input: count(u.InputTokens), CacheRead: count(u.CacheReadInputTokens), Output: count(u.OutputTokens),
	}
	for _, detail := range u.CacheDetails {
		if detail.Ttl == "1h" {
			usage.CacheWrite1h += count(detail.InputTokens)
		}
	}
	usage.CacheWrite5m = count(u.CacheWriteInputTokens) - usage.CacheWrite1h
	return usage
}

func converse(ctx context.Context, to Target, c Call) (out Outcome, err error) {
	messages, limits := conversation()
	reply, err := to.bedrock().Converse(ctx,
		&bedrockruntime.ConverseInput{ModelId: &c.Model, Messages: messages, InferenceConfig: limits})
	if err != nil {
		return out, err
	}
	out.Usage = converseUsage(reply.Usage)
	if message, ok := reply.Output.(*types.ConverseOutputMemberMessage); ok {
		for _, block := range message.Value.Content {
			switch block := block.(type) {
			case *types.ContentBlockMemberText:
				out.Text += block.Value
			case *types.ContentBlockMemberToolUse:
				out.Tools = append(out.Tools, aws.ToString(block.Value.Name))
			}
		}
	}
	return out, nil
}

func converseStream(ctx context.Context, to Target, c Call) (out Outcome, err error) {
	messages, limits := conversation()
	reply, err := to.bedrock().ConverseStream(ctx,
		&bedrockruntime.ConverseStreamInput{ModelId: &c.Model, Messages: messages, InferenceConfig: limits})
	if err != nil {
		return out, err
	}
	for event := range reply.GetStream().Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			if use, ok := event.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
				out.Tools = append(out.Tools, aws.ToString(use.Value.Name))
			}
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			if text, ok := event.Value.Delta.(*types.ContentBlockDeltaMemberText); ok {
				out.Text += text.Value
			}
		case *types.ConverseStreamOutputMemberMetadata:
			out.Usage = converseUsage(event.Value.Usage)
		}
	}
	return out, reply.GetStream().Close()
}

func invoke(ctx context.Context, to Target, c Call, body []byte, into any) error {
	reply, err := to.bedrock().InvokeModel(ctx,
		&bedrockruntime.InvokeModelInput{ModelId: &c.Model, ContentType: aws.String("application/json"), Body: body})
	if err != nil {
		return err
	}
	return json.Unmarshal(reply.Body, into)
}

func claudeBody() []byte {
	return fmt.Appendf(nil,
		`{"anthropic_version":"bedrock-2023-05-31","max_tokens":%d,"messages":[{"role":"user","content":%q}]}`, MaxOutput,
		Prompt)
}

func invokeClaude(ctx context.Context, to Target, c Call) (Outcome, error) {
	var message anthropic.Message
	err := invoke(ctx, to, c, claudeBody(), &message)
	return messageOutcome(&message), err
}

func invokeClaudeStream(ctx context.Context, to Target, c Call) (Outcome, error) {
	reply, err := to.bedrock().InvokeModelWithResponseStream(ctx,
		&bedrockruntime.InvokeModelWithResponseStreamInput{
			ModelId: &c.Model, ContentType: aws.String("application/json"), Body: claudeBody(),
		})
	if err != nil {
		return Outcome{}, err
	}
	stream := reply.GetStream()
	defer stream.Close() //nolint:errcheck // Err has what matters
	var message anthropic.Message
	for part := range stream.Events() {
		if chunk, ok := part.(*types.ResponseStreamMemberChunk); ok {
			var event anthropic.MessageStreamEventUnion
			if err := json.Unmarshal(chunk.Value.Bytes, &event); err != nil {
				return Outcome{}, err
			}
			if err := message.Accumulate(event); err != nil {
				return Outcome{}, err
			}
		}
	}
	return messageOutcome(&message), stream.Err()
}

func invokeTitan(ctx context.Context, to Target, c Call) (Outcome, error) {
	var reply struct{ InputTextTokenCount int64 }
	err := invoke(ctx, to, c, fmt.Appendf(nil, `{"inputText":%q}`, Prompt), &reply)
	return Outcome{Usage: spend.Usage{Input: reply.InputTextTokenCount}}, err
}

func invokeCanvas(ctx context.Context, to Target, c Call) (Outcome, error) {
	var reply struct{ Images [][]byte }
	body := fmt.Appendf(nil,
		`{"taskType":"TEXT_IMAGE","textToImageParams":{"text":%q},"imageGenerationConfig":{"numberOfImages":2}}`, Prompt)
	err := invoke(ctx, to, c, body, &reply)
	return Outcome{Usage: spend.Usage{Images: int64(len(reply.Images))}}, err
}

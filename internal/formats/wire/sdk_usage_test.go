//go:build sdk

package wire_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	bedrocksdk "github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	openaisdk "github.com/openai/openai-go/v3"
	responsessdk "github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"
	"google.golang.org/genai/interactions/models/interactions"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/native"
)

// usageTypes are the SDKs' types, each with an answer that holds it, or with none
// to be read alone. A field of one must change what gasto bills, or be among the
// free ones, which are parts of another count or have no price.
var usageTypes = []struct {
	endpoint
	answer string
	of     reflect.Type
	free   []string
}{
	{messages, `{"usage":%s}`, reflect.TypeFor[anthropicsdk.Usage](), anthropicFree},
	{messages, `{"usage":%s}`, reflect.TypeFor[anthropicsdk.BetaUsage](), anthropicFree},
	{messages, `{"usage":%s}`, reflect.TypeFor[anthropicsdk.BetaMessageDeltaUsage](), anthropicFree},
	{chat, `{"usage":%s}`, reflect.TypeFor[openaisdk.CompletionUsage](), openAIFree},
	{embeddings, `{"usage":%s}`, reflect.TypeFor[openaisdk.CreateEmbeddingResponseUsage](), openAIFree},
	{images, `{"usage":%s}`, reflect.TypeFor[openaisdk.ImagesResponseUsage](), openAIFree},
	{chat, `{"usage":%s}`, reflect.TypeFor[openaisdk.AudioTranscriptionNewResponseUnionUsage](), append([]string{"type"}, openAIFree...)},
	{responses, `{"usage":%s}`, reflect.TypeFor[responsessdk.ResponseUsage](), openAIFree},
	{responses, `{"usage":{"input_tokens":1},"tool_usage":%s}`, reflect.TypeFor[responsessdk.ResponseToolUsage](), openAIFree},
	{generate, `{"usageMetadata":%s}`, reflect.TypeFor[genai.GenerateContentResponseUsageMetadata](), []string{"totalTokenCount"}},
	{generate, `{"usageMetadata":%s}`, reflect.TypeFor[genai.UsageMetadata](), []string{"totalTokenCount", "trafficType"}}, // serviceTier outranks it
	{endpoint{}, "", reflect.TypeFor[interactions.Usage](), []string{"total_tokens", "initial_input_tokens", "tool_use_tokens_by_modality"}},
	{converse, `{"usage":%s}`, reflect.TypeFor[bedrocksdk.TokenUsage](), []string{"totalTokens"}},
	{
		converse, `{"usage":{"inputTokens":1},"trace":{"guardrail":{"inputAssessment":{"g":{"invocationMetrics":{"usage":%s}}}}}}`,
		reflect.TypeFor[bedrocksdk.GuardrailUsage](), []string{"wordPolicyUnits", "sensitiveInformationPolicyFreeUnits"},
	},
}

var (
	anthropicFree = []string{"thinking_tokens", "web_fetch_requests", "fallback_credit", "ephemeral_5m_input_tokens"}
	openAIFree    = []string{
		"total_tokens", "text_tokens", "cached_text_tokens", "reasoning_tokens", "ttl_30m_tokens",
		"accepted_prediction_tokens", "rejected_prediction_tokens",
	}
)

// sampleWords has, by the end of its path, a value for each string that bears on the price.
var sampleWords = map[string]string{
	".service_tier": "batch", ".speed": "fast", ".inference_geo": "us", ".iterations.type": "advisor_message",
	".serviceTier": "priority", ".trafficType": "ON_DEMAND_FLEX", ".modality": "AUDIO", ".ttl": "1h",
	".grounding_tool_count.type": "google_search",
}

// sampler makes a value with every field of a type, except the one at omit.
type sampler struct {
	omit   string
	leaves []string
}

func (s *sampler) value(of reflect.Type, path string) any {
	switch of.Kind() {
	case reflect.Pointer:
		return s.value(of.Elem(), path)
	case reflect.Slice:
		return []any{s.value(of.Elem(), path)}
	case reflect.Struct:
		object := map[string]any{}
		for field := range of.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" { // AWS has no tags
				name = strings.ToLower(field.Name[:1]) + field.Name[1:]
			}
			if field.IsExported() && name != "-" && path+"."+name != s.omit {
				object[name] = s.value(field.Type, path+"."+name)
			}
		}
		return object
	}
	s.leaves = append(s.leaves, path)
	if of.Kind() != reflect.String {
		return sampleCount(path)
	}
	for ending, word := range sampleWords {
		if strings.HasSuffix(path, ending) {
			return word
		}
	}
	return "word"
}

// sampleCount keeps each part well below its whole.
func sampleCount(path string) int {
	if path == ".total_tokens" {
		return 1 // so that it cannot stand in for another count
	}
	count := 1_000_000 >> (4 * strings.Count(path, "."))
	if strings.Contains(strings.ToLower(path), "cache") {
		count /= 4
	}
	return count
}

func TestEveryUsageFieldOfTheSDKsIsPricedOrFree(t *testing.T) {
	for _, c := range usageTypes {
		bill := func(s *sampler) fed {
			usage, err := json.Marshal(s.value(c.of, ""))
			if err != nil {
				t.Fatal(err)
			}
			if c.answer == "" {
				read, _ := native.ReadUsage(usage)
				return fed{Result: wire.Result{Usage: read.Counts, Service: read.Service}}
			}
			got := c.feed(t, nil, fmt.Appendf(nil, c.answer, usage), atOnce)
			got.Forwarded = ""
			return got
		}
		var full sampler
		want := bill(&full)
		unknown := want.Service.Unknown
		for _, step := range want.Extra {
			unknown += step.Service.Unknown
		}
		if unknown != "" || len(full.leaves) == 0 {
			t.Errorf("%s: gasto does not know %q among %q", c.of, unknown, full.leaves)
		}
		for _, path := range full.leaves {
			free := slices.ContainsFunc(strings.Split(path, "."), func(name string) bool { return slices.Contains(c.free, name) })
			if priced := !reflect.DeepEqual(bill(&sampler{omit: path}), want); priced == free {
				t.Errorf("%s%s: priced is %t, and listed as free is %t", c.of, path, priced, free)
			}
		}
	}
}

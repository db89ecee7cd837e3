// Package native reads a usage object exactly as a provider returned it, and
// works out from its keys which provider's format it is in. See ReadUsage.
package native

import (
	"errors"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
	"github.com/gasto-dev/gasto/internal/formats/wire/gemini"
	"github.com/gasto-dev/gasto/internal/formats/wire/openai"
	"github.com/gasto-dev/gasto/internal/spend"
)

// ErrUnrecognised says that a value has none of the counts that providers give.
var ErrUnrecognised = errors.New("this is not a usage object of Anthropic, OpenAI, Gemini or Bedrock")

// formats lists the keys that identify each format. The first entry with one of
// an object's keys is used, since later formats share key names with earlier ones.
var formats = [...]struct {
	read func(*jsonscan.Scanner) wire.Usage
	keys []string
}{
	{gemini.ReadUsage, []string{
		"promptTokenCount", "candidatesTokenCount", "totalTokenCount",
		"prompt_token_count", "candidates_token_count", "total_token_count", "total_input_tokens", "total_output_tokens",
	}},
	{bedrock.ReadUsage, []string{"inputTokens", "outputTokens", "inputTokenCount", "outputTokenCount"}},
	{openai.ReadUsage, []string{
		"prompt_tokens", "completion_tokens", "input_tokens_details", "input_token_details", "seconds",
	}},
	{anthropic.ReadUsage, []string{
		"cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation",
		"iterations", "inference_geo", "speed", "server_tool_use",
	}},
	{openai.ReadUsage, []string{"total_tokens", "cached_tokens", "cost"}},
	{anthropic.ReadUsage, []string{"input_tokens", "output_tokens"}},
}

// ReadUsage reads the JSON of Anthropic's, OpenAI's or Bedrock's "usage", or of
// Gemini's "usageMetadata". A field that gasto does not know is no error: it is
// named in the Service.
func ReadUsage(object []byte) (wire.Usage, error) {
	s := jsonscan.New(object)
	first := len(formats)
	for o := s.Object(); o.Next(); {
		first = min(first, formatWith(o.Key))
	}
	if err := s.Err(); err != nil {
		return wire.Usage{}, err
	}
	if first == len(formats) {
		return wire.Usage{}, ErrUnrecognised
	}
	s.Reset(object)
	usage := formats[first].read(s)
	if err := s.Err(); err != nil {
		return wire.Usage{}, err
	}
	return usage, usage.Counts.Check(spend.MaxCallCount)
}

func formatWith(key []byte) int {
	for i := range formats {
		for _, known := range formats[i].keys {
			if string(key) == known {
				return i
			}
		}
	}
	return len(formats)
}

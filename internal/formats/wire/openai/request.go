package openai

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// minCachedTokens is the shortest prompt that OpenAI caches, which it does automatically.
	minCachedTokens = 1024
	// An image costs up to 10,000 patches at 2.5 tokens, and on gpt-4o-mini up to
	// 8 tiles at 5,667.
	maxImageTokens      = 25_000
	maxTiledImageTokens = 50_000
	// maxGeneratedImageTokens is the output for one generated image of the highest quality.
	maxGeneratedImageTokens = 8_000
)

type reader struct {
	*wire.RequestBuilder
	s *jsonscan.Scanner

	maxToolCalls              int64
	searches, generatesImages bool
	// streamOptions and includeUsage are the values of those settings, as slices of the body.
	streamOptions, includeUsage []byte
}

// readRequest reads a JSON request for text, embeddings or new images.
func readRequest(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	b, s := wire.NewRequestBuilder(route, body)
	r := reader{RequestBuilder: b, s: s}
	for f := wire.ReadFields(s); f.Next(); {
		r.setting(f.Key)
	}
	r.finishSettings()
	request, err := b.Finish(header)
	if err != nil {
		return request, err
	}

	generates := route.Endpoint != wire.Embeddings && route.Endpoint != wire.Images
	if generates && request.WorstPrompt >= minCachedTokens {
		request.Cache = max(request.Cache, wire.Cache5m)
	}
	if route.Endpoint == wire.Chat {
		r.ensureUsage(&request)
	}
	return request, nil
}

func (r *reader) setting(key []byte) {
	switch s := r.s; string(key) {
	case "model":
		wire.ReadName(&r.Model, s)
	case "stream":
		r.stream()
	case "stream_options":
		r.streamOptions = s.Span(func() {
			for f := wire.ReadFields(s); f.Next(); {
				if string(f.Key) == "include_usage" {
					r.includeUsage = s.Raw()
				}
			}
		})
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		// Each endpoint may ignore the other's name for its limit.
		if (string(key) == "max_output_tokens") == (r.Endpoint != wire.Chat) {
			r.ReadOutputLimit()
		}
	case "n", "best_of":
		r.Choices = max(r.Choices, wire.ReadLimit(s))
	case "max_tool_calls":
		r.maxToolCalls = wire.ReadLimit(s)
	case "service_tier":
		r.Service.SetTier(s.Text())
	case "instructions":
		r.AddText(s.Escaped())
		r.EndSystem()
	case "messages", "input":
		r.input()
	case "tools", "functions":
		r.tools()
	case "cache_control":
		r.ReadCacheControl()
	case "prompt_cache_options":
		for f := wire.ReadFields(s); f.Next(); {
			if string(f.Key) == "ttl" && string(wire.ReadString(s)) == "12h" {
				r.Cache = wire.Cache12h
			}
		}
	case "background":
		if raw := string(s.Raw()); r.Endpoint == wire.Responses && raw != "false" && raw != "null" {
			r.UnmeterableReason = "a background response reports its usage later, out of the gateway's sight"
		}
	case "modalities":
		r.modalities()
	case "web_search_options", "search_parameters":
		r.searches = wire.NonEmpty(s) || r.searches
	case "prompt":
		if r.Endpoint != wire.Images {
			r.ReadStoredContent(key)
		}
	case "previous_response_id", "conversation", "data_sources", "preset", "cached_content":
		r.ReadStoredContent(key)
	case "extra_body": // where Gemini takes its own settings
		if bytes.Contains(s.Raw(), []byte(`"cached_content"`)) {
			r.AddStoredContent("cached_content")
		}
	case "context_management", "prediction", "models", "plugins":
		r.ReadExtraWork(key)
	}
}

// stream rejects a value that is not a boolean. Some servers treat "true" or 1 as
// true, and would then stream without having been asked for usage.
func (r *reader) stream() {
	if kind := r.s.Peek(); kind != 't' && kind != 'f' && kind != jsonscan.Null {
		r.s.Fail(errors.New(`"stream" must be true or false`))
	}
	r.Stream = r.s.Bool()
}

func (r *reader) modalities() {
	for modalities := r.s.Array(); modalities.Next(); {
		switch string(wire.ReadString(r.s)) {
		case "audio":
			r.AudioOutput = true
		case "image":
			r.generatesImages = true
		}
	}
}

// finishSettings sets the fields that depend on more than one setting.
func (r *reader) finishSettings() {
	r.MaxImageTokens = maxImageTokens
	if strings.Contains(r.Model, "4o-mini") {
		r.MaxImageTokens = maxTiledImageTokens
	}
	if strings.Contains(r.Model, "@preset/") {
		r.AddStoredContent("a preset")
	}
	if r.searches || strings.HasSuffix(r.Model, ":online") || strings.Contains(r.Model, "-search-") {
		r.AddSearchTool(r.maxToolCalls)
	}
	if r.generatesImages {
		r.AddImageTool(r.maxToolCalls)
	}
	switch r.Endpoint {
	case wire.Images:
		if r.Model == "" {
			r.Model = "dall-e-2" // the provider's default
		}
		r.MaxImages = max(r.Choices, 1)
		r.MaxOutput = maxGeneratedImageTokens
	case wire.Compaction:
		r.Purpose = spend.PurposeCompact
	}
}

// ensureUsage edits a streaming request that does not ask for its usage.
func (r *reader) ensureUsage(request *wire.Request) {
	if request.Stream && string(r.includeUsage) != "true" {
		request.Body = r.bodyWithUsage()
		request.HidesUsage = true
	}
}

// bodyWithUsage returns the body with the smallest edit that makes a chat stream
// end with its usage.
func (r *reader) bodyWithUsage() []byte {
	const member = `"include_usage":true`
	body := r.Body
	replace := func(part []byte, with string) []byte {
		at := cap(body) - cap(part) // part is a slice of body
		return slices.Concat(body[:at], []byte(with), body[at+len(part):])
	}
	switch options := r.streamOptions; {
	case r.includeUsage != nil:
		return replace(r.includeUsage, "true")
	case options == nil:
		end := bytes.LastIndexByte(body, '}')
		return replace(body[end:end], `,"stream_options":{`+member+`}`)
	case options[0] == '{' && bytes.IndexByte(options, '"') >= 0:
		return replace(options[1:1], member+",")
	default:
		return replace(options, "{"+member+"}")
	}
}

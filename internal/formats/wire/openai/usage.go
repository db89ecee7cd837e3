package openai

import (
	"math"
	"strconv"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// usage is the usage object of any OpenAI endpoint, or of a compatible server.
// Its input count includes the cached tokens.
type usage struct {
	present                                 bool
	input, output, total                    int64
	cached, written, written1h, written12h  int64
	reasoning, citations, searches, seconds int64
	inputMedia, cachedMedia, outputMedia    wire.Media
	// hasSearches says that the number of searches was given, even if it is zero.
	hasSearches bool
	// hasLifetimes says that the cache writes were split by how long they last.
	hasLifetimes bool
	// perplexity says that this is Perplexity's usage, whose output count excludes reasoning and citations.
	perplexity bool
	cost       wire.StatedCost
	service    spend.Service
}

// ReadUsage reads a usage object that comes without its answer.
func ReadUsage(s *jsonscan.Scanner) wire.Usage {
	var u usage
	u.decode(s)
	return wire.Usage{Counts: u.counts(), Service: u.service, Billed: u.cost.Billed()}
}

func (u *usage) decode(s *jsonscan.Scanner) { u.decodeWithin("usage", &u.inputMedia, s) }

// decodeWithin reads an object at any level. Only the modality counts mean different
// things at different levels, and media says where they go.
func (u *usage) decodeWithin(parent string, media *wire.Media, s *jsonscan.Scanner) {
	for o := s.Object(); o.Next(); {
		u.present = true
		if count := u.countNamed(o.Key, media); count != nil {
			*count = max(*count, wire.ReadCount(s))
			continue
		}
		switch string(o.Key) {
		case "prompt_tokens_details", "input_tokens_details", "prompt_token_details", "input_token_details":
			u.decodeWithin("input_tokens_details", &u.inputMedia, s)
		case "completion_tokens_details", "output_tokens_details", "output_token_details":
			u.decodeWithin("output_tokens_details", &u.outputMedia, s)
		case "cached_tokens_details":
			u.decodeWithin("cached_tokens_details", &u.cachedMedia, s)
		case "cache_write_tokens_details", "cache_creation_token_details", "cache_creation":
			u.hasLifetimes = u.hasLifetimes || s.Peek() == jsonscan.Object
			u.decodeWithin("cache_write_tokens_details", media, s)
		case "extra_properties", "google": // where Vertex has its own fields
			u.decodeWithin("extra_properties", media, s)
		case "server_tool_use":
			u.decodeWithin("server_tool_use", media, s)
		case "web_search_requests":
			u.searches = wire.ReadCount(s)
			u.hasSearches = true
		case "num_search_queries":
			u.searches = wire.ReadCount(s)
			u.hasSearches = true
			u.perplexity = true
		case "citation_tokens":
			u.citations = wire.ReadCount(s)
			u.perplexity = true
		case "seconds", "prompt_audio_seconds":
			u.seconds = readSeconds(s)
		case "service_tier", "traffic_type":
			wire.SetTier(&u.service, s.Escaped())
		case "speed": // this and the next are Claude's, as LiteLLM passes them on
			wire.SetSpeed(&u.service, s.Escaped())
		case "inference_geo":
			wire.SetRegion(&u.service, s.Escaped())
		default:
			if !u.cost.Decode(o.Key, s) && !isFree(o.Key) {
				wire.NoteUnknownField(&u.service, parent, o.Key, s)
			}
		}
	}
}

func (u *usage) countNamed(key []byte, media *wire.Media) *int64 {
	switch string(key) {
	case "prompt_tokens", "input_tokens":
		return &u.input
	case "completion_tokens", "output_tokens":
		return &u.output
	case "total_tokens":
		return &u.total
	case "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "num_cached_tokens":
		return &u.cached
	case "cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens":
		return &u.written
	case "ephemeral_1h_input_tokens":
		return &u.written1h
	case "ttl_12h_tokens":
		return &u.written12h
	case "reasoning_tokens":
		return &u.reasoning
	case "audio_tokens":
		return &media.Audio
	case "image_tokens", "cached_image_tokens":
		return &media.Image
	case "video_tokens":
		return &media.Video
	}
	return nil
}

// isFree reports whether a field is known to add nothing to the cost.
func isFree(key []byte) bool {
	switch string(key) {
	case "text_tokens", "cached_text_tokens", "ttl_30m_tokens", "ephemeral_5m_input_tokens", "prompt_cache_miss_tokens",
		"accepted_prediction_tokens", "rejected_prediction_tokens": // the other counts include these
	case "attribution", "context_details": // the same tokens, divided in another way
	case "type", "cache_type", "search_context_size", "estimated_cost", "request_count":
	case "queue_time", "prompt_time", "completion_time", "total_time", "latency_checkpoint", "time_info":
	default:
		return false
	}
	return true
}

// readSeconds reads a length of audio, which is billed in whole seconds.
func readSeconds(s *jsonscan.Scanner) int64 {
	raw := s.Raw()
	if seconds, err := strconv.ParseFloat(string(raw), 64); err == nil {
		raw = strconv.AppendFloat(nil, math.Ceil(seconds), 'f', 0, 64)
	}
	number := jsonscan.New(raw)
	whole := wire.ReadCount(number)
	if err := number.Err(); err != nil {
		s.Fail(err)
	}
	return whole
}

func (u *usage) counts() spend.Usage {
	input := u.input
	if u.input == 0 && u.output == 0 {
		input = u.total // some servers give only a total for embeddings
	}
	written := max(u.written, u.written1h+u.written12h)
	counts := spend.Usage{
		Input: max(input-u.cached-written, 0), Output: u.output, WebSearches: u.searches,
		CacheRead: u.cached, CacheWrite5m: written - u.written1h, CacheWrite1h: u.written1h,
	}
	// Unlike OpenAI, some servers leave tokens out of the input or the output count.
	// The total shows which.
	switch excess := u.total - input - u.output; {
	case u.perplexity:
		counts.Output += u.reasoning + u.citations
		counts.Set(spend.ReasoningOutput, u.reasoning)
		counts.Set(spend.CitationOutput, u.citations)
	case excess <= 0:
	case excess == u.reasoning:
		counts.Output += excess
	case excess == u.cached+written:
		counts.Input = input
	case u.reasoning == 0 && input > 0: // Gemini counts its thoughts only in the total
		counts.Output += excess
	}
	counts.Set(spend.CacheWrite12h, u.written12h)
	counts.Set(spend.AudioSeconds, u.seconds)
	wire.SetMedia(&counts, u.inputMedia, u.cachedMedia, u.outputMedia)
	return counts
}

// imageCounts is counts for an image model. All output counts as image tokens, unless the usage splits it.
func (u *usage) imageCounts() spend.Usage {
	counts := u.counts()
	if u.outputMedia.Image == 0 {
		counts.Set(spend.ImageOutput, counts.Output)
	}
	return counts
}

func (u *usage) report(answer *wire.Answer, quality spend.Quality) {
	if !u.present {
		return
	}
	// Only the request shows the lifetime of a chat completion's cache writes.
	if !u.hasLifetimes && answer.Request.Cache == wire.Cache12h {
		u.written12h = u.written
	}
	u.reportCounts(answer, u.counts(), quality)
}

func (u *usage) reportCounts(answer *wire.Answer, counts spend.Usage, quality spend.Quality) {
	answer.Known.Service = answer.Known.Service.Or(u.service)
	if counts.Tokens() > 0 || u.seconds > 0 {
		answer.ReportUsage(counts, quality)
		answer.Known.Billed = u.cost.Billed()
	}
}

// readCommon reads a member that every endpoint's answer may have.
func readCommon(key []byte, s *jsonscan.Scanner, answer *wire.Answer) {
	switch string(key) {
	case "id":
		wire.ReadName(&answer.Known.ResponseID, s)
	case "model":
		wire.ReadName(&answer.Known.Model, s)
	case "service_tier":
		if tier := s.Escaped(); len(tier) > 0 && string(tier) != "auto" {
			wire.SetTier(&answer.Known.Service, tier)
		}
	case "error":
		answer.ReadError(s)
	}
}

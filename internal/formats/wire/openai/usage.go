package openai

import (
	"math"
	"strconv"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// usage is the usage object of any endpoint, or of a server that follows one.
// Its input holds the cached tokens.
type usage struct {
	present                                 bool
	input, output, total                    int64
	cached, written, written1h, written12h  int64
	reasoning, citations, searches, seconds int64
	inputMedia, cachedMedia, outputMedia    wire.Media
	// statesSearches says that searches was given, if only as zero.
	statesSearches bool
	// statesLifetimes says that the cache writes were split by how long they last.
	statesLifetimes bool
	// research says that this is Perplexity's, whose output holds neither reasoning nor citations.
	research bool
	cost     wire.StatedCost
	service  spend.Service
}

// ReadUsage reads a usage object that comes without its answer.
func ReadUsage(s *jsonscan.Scanner) wire.Usage {
	var u usage
	u.decode(s)
	return wire.Usage{Counts: u.counts(), Service: u.service, Billed: u.cost.Billed()}
}

func (u *usage) decode(s *jsonscan.Scanner) { u.decodeWithin("usage", &u.inputMedia, s) }

// decodeWithin reads an object at any level. Only the names of modalities have
// more than one meaning, and media says which.
func (u *usage) decodeWithin(parent string, media *wire.Media, s *jsonscan.Scanner) {
	for o := s.Object(); o.Next(); u.present = true {
		if count := u.countNamed(o.Key, media); count != nil {
			*count = max(*count, wire.Count(s))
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
			u.statesLifetimes = u.statesLifetimes || s.Peek() == jsonscan.Object
			u.decodeWithin("cache_write_tokens_details", media, s)
		case "extra_properties", "google": // where Vertex has its own fields
			u.decodeWithin("extra_properties", media, s)
		case "server_tool_use":
			u.decodeWithin("server_tool_use", media, s)
		case "web_search_requests":
			u.searches = wire.Count(s)
			u.statesSearches = true
		case "num_search_queries":
			u.searches = wire.Count(s)
			u.statesSearches = true
			u.research = true
		case "citation_tokens":
			u.citations = wire.Count(s)
			u.research = true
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
		"accepted_prediction_tokens", "rejected_prediction_tokens": // the other counts hold these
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
	whole := wire.Count(number)
	if err := number.Err(); err != nil {
		s.Fail(err)
	}
	return whole
}

func (u *usage) counts() spend.Usage {
	input := u.input
	if u.input == 0 && u.output == 0 {
		input = u.total // some servers give no more for embeddings
	}
	written := max(u.written, u.written1h+u.written12h)
	counts := spend.Usage{
		Input: max(input-u.cached-written, 0), CacheRead: u.cached, CacheWrite5m: written - u.written1h, CacheWrite1h: u.written1h,
		Output: u.output, WebSearches: u.searches,
	}
	// The total shows what a server counts apart, against OpenAI's own rule.
	switch apart := u.total - input - u.output; {
	case u.research:
		counts.Output += u.reasoning + u.citations
		counts.Set(spend.ReasoningOutput, u.reasoning)
		counts.Set(spend.CitationOutput, u.citations)
	case apart <= 0:
	case apart == u.reasoning:
		counts.Output += apart
	case apart == u.cached+written:
		counts.Input = input
	case u.reasoning == 0 && input > 0: // Gemini has its thoughts only in the total
		counts.Output += apart
	}
	counts.Set(spend.CacheWrite12h, u.written12h)
	counts.Set(spend.AudioSeconds, u.seconds)
	wire.SetMedia(&counts, u.inputMedia, u.cachedMedia, u.outputMedia)
	return counts
}

// drawnCounts is counts for an image model, whose output is images unless it says otherwise.
func (u *usage) drawnCounts() spend.Usage {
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
	if !u.statesLifetimes && answer.Request.Cache == wire.Cache12h {
		u.written12h = u.written
	}
	u.reportCounts(answer, u.counts(), quality)
}

func (u *usage) reportCounts(answer *wire.Answer, counts spend.Usage, quality spend.Quality) {
	answer.Known.Service = answer.Known.Service.Or(u.service)
	if counts.Tokens() > 0 || u.seconds > 0 {
		answer.Report(counts, quality)
		answer.Known.Billed = u.cost.Billed()
	}
}

// readCommon reads a member that every endpoint's answer may have.
func readCommon(key []byte, s *jsonscan.Scanner, answer *wire.Answer) {
	switch string(key) {
	case "id":
		wire.SetName(&answer.Known.ResponseID, s)
	case "model":
		wire.SetName(&answer.Known.Model, s)
	case "service_tier":
		if tier := s.Escaped(); len(tier) > 0 && string(tier) != "auto" {
			wire.SetTier(&answer.Known.Service, tier)
		}
	case "error":
		if wire.Given(s) {
			answer.Fail()
		}
	}
}

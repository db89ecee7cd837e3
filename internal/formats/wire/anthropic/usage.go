package anthropic

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Usage is a message's usage object.
type Usage struct {
	counts
	Service spend.Service
	cost    wire.StatedCost
	// iterations is nil if the top-level counts are enough, as they are for a single turn.
	iterations []iteration
}

type counts struct {
	input, cacheRead, cacheWrite, cacheWrite5m, cacheWrite1h, output, webSearches int64
}

func (c *counts) usage() spend.Usage {
	return spend.Usage{
		Input:        c.input,
		CacheRead:    c.cacheRead,
		CacheWrite5m: max(c.cacheWrite-c.cacheWrite1h, c.cacheWrite5m),
		CacheWrite1h: c.cacheWrite1h,
		Output:       c.output,
		WebSearches:  c.webSearches,
	}
}

// ReadUsage reads a usage object that comes without its message.
func ReadUsage(s *jsonscan.Scanner) wire.Usage {
	var u Usage
	u.Decode(s)
	if err := u.Check(); err != nil {
		s.Fail(err)
	}
	return u.Bill(nil)
}

// Decode merges a usage object into u. A field that is absent or
// null keeps its value, which is the rule for the events of a stream.
func (u *Usage) Decode(s *jsonscan.Scanner) {
	for m := s.Object(); m.Next(); {
		if s.Peek() == jsonscan.Null {
			continue
		}
		switch string(m.Key) {
		case "service_tier":
			wire.SetTier(&u.Service, s.Escaped())
		case "speed":
			wire.SetSpeed(&u.Service, s.Escaped())
		case "inference_geo":
			wire.SetRegion(&u.Service, s.Escaped())
		case "iterations":
			u.decodeIterations(s)
		default:
			if !u.cost.Decode(m.Key, s) {
				u.decodeCount("usage", m.Key, s, &u.Service)
			}
		}
	}
}

func (c *counts) decodeCount(parent string, key []byte, s *jsonscan.Scanner, service *spend.Service) {
	within := func(name string) {
		for m := s.Object(); m.Next(); {
			c.decodeCount(name, m.Key, s, service)
		}
	}
	switch string(key) {
	case "input_tokens":
		c.input = s.Int()
	case "cache_read_input_tokens":
		c.cacheRead = s.Int()
	case "cache_creation_input_tokens":
		c.cacheWrite = s.Int()
	case "output_tokens":
		c.output = s.Int()
	case "ephemeral_5m_input_tokens":
		c.cacheWrite5m = s.Int()
	case "ephemeral_1h_input_tokens":
		c.cacheWrite1h = s.Int()
	case "web_search_requests":
		c.webSearches = s.Int()
	case "cache_creation":
		within("cache_creation")
	case "server_tool_use":
		within("server_tool_use")
	case "output_tokens_details":
		within("output_tokens_details")
	case "web_fetch_requests", "tool_search_requests": // these have no fee
	case "thinking_tokens", "fallback_credit", "total_tokens": // the other counts include these
	case "prompt_tokens", "completion_tokens", "cached_tokens": // OpenAI's names, which some servers give as well
	default:
		wire.NoteUnknownField(service, parent, key, s)
	}
}

// Check returns an error if a count is impossible.
func (u *Usage) Check() error {
	for i := range u.iterations {
		if err := u.iterations[i].check(); err != nil {
			return err
		}
	}
	return u.check()
}

func (c *counts) check() error {
	if err := (spend.Usage{CacheWrite5m: c.cacheWrite}).Check(spend.MaxCallCount); err != nil {
		return err
	}
	return c.usage().Check(spend.MaxCallCount)
}

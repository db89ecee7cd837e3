package bedrock

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// usage is the usage object of Converse or Nova, or Bedrock's invocation metrics.
type usage struct {
	present                                 bool
	input, output, read, written, written1h int64
	service                                 spend.Service
}

// ReadUsage reads a usage object that comes without its answer.
func ReadUsage(s *jsonscan.Scanner) wire.Usage {
	var u usage
	u.decode(s)
	return wire.Usage{Counts: u.tokens(), Service: u.service}
}

func (u *usage) decode(s *jsonscan.Scanner) {
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "inputTokens", "inputTokenCount":
			u.input = wire.ReadCount(s)
			u.present = true
		case "outputTokens", "outputTokenCount":
			u.output = wire.ReadCount(s)
		case "cacheReadInputTokens", "cacheReadInputTokenCount":
			u.read = cmp.Or(wire.ReadCount(s), u.read)
		case "cacheWriteInputTokens", "cacheWriteInputTokenCount":
			u.written = cmp.Or(wire.ReadCount(s), u.written)
		case "cacheDetails":
			for details := s.Array(); details.Next(); {
				u.decodeLifetime(s)
			}
		case "totalTokens", "invocationLatency", "firstByteLatency":
		default:
			wire.NoteUnknownField(&u.service, "usage", o.Key, s)
		}
	}
}

func (u *usage) decodeLifetime(s *jsonscan.Scanner) {
	var tokens int64
	var ttl []byte
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "ttl":
			ttl = s.Escaped()
		case "inputTokens":
			tokens = wire.ReadCount(s)
		default:
			wire.NoteUnknownField(&u.service, "cacheDetails", o.Key, s)
		}
	}
	switch {
	case string(ttl) == "1h":
		u.written1h += tokens
	case string(ttl) != "5m" && len(ttl) > 0 && tokens > 0:
		u.service.NoteUnknown("cache lifetime " + string(ttl))
	}
}

func (u *usage) tokens() spend.Usage {
	return spend.Usage{
		Input: u.input, Output: u.output, CacheRead: u.read,
		CacheWrite5m: max(u.written-u.written1h, 0), CacheWrite1h: u.written1h,
	}
}

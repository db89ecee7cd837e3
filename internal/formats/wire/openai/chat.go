package openai

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// chatDecoder reads a chat completion or a chunk of one. It also reads embeddings, which
// look like a completion with no choices. Only the first choice goes into the shape.
type chatDecoder struct{ finished bool }

func (d *chatDecoder) Decode(s *jsonscan.Scanner, answer *wire.Answer) {
	var u usage
	var choices int
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "choices":
			for list := s.Array(); list.Next(); choices++ {
				d.finished = readChoice(s, answer) || d.finished
			}
		case "usage":
			u.decode(s)
		default:
			readCommon(o.Key, s, answer)
		}
	}
	quality := spend.Final
	if answer.Streamed && choices > 0 && !d.finished { // some servers send a running count in every chunk
		quality = spend.Partial
		answer.CumulativeCounts = true
	}
	u.report(answer, quality)
	if u.hasSearches {
		answer.Known.Usage.WebSearches = 0
	} else if choices > 0 && answer.Request.MaxWebSearches > 0 {
		answer.Known.Usage.WebSearches = 1 // a search model's fee for the call, which its usage does not show
	}
	answer.OnlyUsage = u.present && choices == 0 && !answer.Known.Failed
}

// readChoice reports whether the choice has finished.
func readChoice(s *jsonscan.Scanner, answer *wire.Answer) (finished bool) {
	var index int64
	var message, text []byte
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "index":
			index = s.Int()
		case "message", "delta":
			message = s.Raw() // decoded below, since the index may come after it
		case "text": // of a legacy completion
			text = s.Escaped()
		case "finish_reason":
			finished = wire.NonEmpty(s)
		}
	}
	if index == 0 {
		readMessage(jsonscan.New(message), answer)
		if text != nil {
			answer.AddText(0, text)
		}
	} else {
		answer.DeliveredBytes += int64(len(message) + len(text))
	}
	return finished
}

func readMessage(s *jsonscan.Scanner, answer *wire.Answer) {
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "content":
			answer.AddText(0, s.Escaped())
		case "reasoning", "reasoning_content", "refusal":
			answer.DeliveredBytes += int64(len(s.Escaped()))
		case "images":
			answer.Known.Usage.Images += wire.ReadLength(s)
		case "tool_calls":
			position := int64(0)
			for calls := s.Array(); calls.Next(); position++ {
				call := toolCall{index: position}
				call.decode(s)
				answer.AddArguments(call.index, call.id, call.name, call.arguments)
			}
		}
	}
}

type toolCall struct {
	index               int64
	id, name, arguments []byte
	quoted              []byte // the arguments as raw JSON
}

func (c *toolCall) decode(s *jsonscan.Scanner) {
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "index":
			c.index = s.Int()
		case "id":
			c.id = s.Escaped()
		case "name":
			c.name = s.Escaped()
		case "arguments", "input":
			c.quoted = s.Span(func() { c.arguments = s.Escaped() })
		case "function", "custom":
			c.decode(s)
		}
	}
}

package edit

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

// mediaBytes is the weight of an image or a signature, whose length says little
// of its tokens.
const mediaBytes = 6000

// Trim returns a request's decoded body with as much of its history as the rule
// keeps. What the assistant said is sent whole or not at all, so its signed
// thinking stays intact.
func Trim(request *wire.Request, body []byte, rule *policy.Context) []byte {
	h := readHistory(request.Endpoint, body)
	if changes := h.tidy(rule); changes != nil {
		body = apply(body, changes)
		h = readHistory(request.Endpoint, body)
	}
	if rule.MaskAfter == 0 && rule.KeepMessages == 0 {
		return body
	}

	trimmer := policy.Trimmer{Context: rule, Caching: policy.Automatic, Startup: h.startup}
	if request.Endpoint == wire.Messages || request.Endpoint == wire.Converse {
		trimmer.Caching = policy.Marked
		if request.Cache == wire.NoCache {
			trimmer.Caching = policy.Uncached
		}
		if !h.startupMarked {
			trimmer.Exposed = h.startup
		}
	}
	turns := h.turns()
	for i, t := range turns {
		trimmer.Ask(t.Answers)
		if i+1 < len(turns) {
			trimmer.Answer(t.Turn)
		}
	}

	var changes []change
	for number, t := range turns {
		for _, i := range t.messages {
			if trimmer.Drops(number) {
				changes = append(changes, h.removal(i))
			} else if number < trimmer.Masked {
				changes = append(changes, h.messages[i].masks()...)
			}
		}
	}
	return apply(body, changes)
}

// turn is a policy.Turn with the indexes of its messages.
type turn struct {
	policy.Turn
	messages []int
}

func (h *history) turns() (turns []turn) {
	answered := true
	for i := range h.messages {
		m := &h.messages[i]
		if m.anchors {
			turns, answered = nil, true
		}
		if m.role == standing {
			continue
		}
		if turns == nil || answered && m.role == user {
			turns = append(turns, turn{})
		}
		t := &turns[len(turns)-1]
		t.messages = append(t.messages, i)
		answered = m.role == assistant
		t.Answers = t.Answers || m.answers
		t.Asks = t.Asks || m.asks
		t.Bytes += weigh(jsonscan.New(m.raw))
		for _, mask := range m.masks() {
			t.Maskable += max(weigh(jsonscan.New(mask.part))-int64(len(policy.Mask)), 0)
		}
	}
	return turns
}

// masks returns the changes that mask those of a message's results that are
// longer than the mask.
func (m *message) masks() (changes []change) {
	for _, r := range m.results {
		if mask := fmt.Appendf(nil, r.form, `"`+policy.Mask+`"`); len(mask) < len(r.raw) && m.role == user {
			changes = append(changes, change{r.raw, mask})
		}
	}
	return changes
}

// weigh returns the size of the next value's content. It leaves out what
// callers change from one request to the next, or the steps would move with it:
// the cache marks, and the wrapping that a text needs in order to bear one.
func weigh(s *jsonscan.Scanner) (size int64) {
	switch s.Peek() {
	case jsonscan.Object:
		for o := s.Object(); o.Next(); {
			switch string(o.Key) {
			case "cache_control", "cachePoint", "type":
			case "source", "image_url", "inlineData", "signature", "thoughtSignature", "encrypted_content":
				size += min(weigh(s), mediaBytes)
			case "text":
				size += weigh(s)
			default:
				size += int64(len(o.Key)) + weigh(s)
			}
		}
	case jsonscan.Array:
		for a := s.Array(); a.Next(); {
			size += weigh(s)
		}
	default:
		size = int64(len(s.Raw()))
	}
	return size
}

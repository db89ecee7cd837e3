package bedrock

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// A frame is its length, that of its headers and a checksum, four bytes each,
// then the headers, the payload and another checksum. The caller's SDK checks
// the sums.
const (
	preludeBytes, checksumBytes = 12, 4
	// maxFrameBytes is the longest frame that is read. Longer ones hold images,
	// never usage, and only pass.
	maxFrameBytes = 1 << 20

	// eventHeader is the header, of type string and length 5, that all frames
	// have but those for errors.
	eventHeader = ":message-type\x07\x00\x05event"
)

// eventStream is the framing of application/vnd.amazon.eventstream.
type eventStream struct {
	frame   []byte // the start of one that has not all come
	passing int64  // what is left of one that is too long
	lost    bool   // after a length that no frame can have
	decoded []byte
}

func (e *eventStream) Feed(chunk []byte, answer *wire.Answer) []byte {
	for rest := chunk; len(rest) > 0 && !e.lost; {
		rest = rest[e.next(rest, answer):]
	}
	return chunk
}

// next takes text up to the end of a frame or of its prelude, and returns how much.
func (e *eventStream) next(text []byte, answer *wire.Answer) int {
	if e.passing > 0 {
		n := min(e.passing, int64(len(text)))
		e.passing -= n
		return int(n)
	}
	if len(e.frame) == 0 && len(text) >= preludeBytes {
		if size := frameLength(text); size <= int64(min(len(text), maxFrameBytes)) {
			e.read(text[:size], answer)
			return int(size)
		}
	}

	wanted := int64(preludeBytes)
	if len(e.frame) >= preludeBytes {
		wanted = frameLength(e.frame)
	}
	n := min(int(wanted)-len(e.frame), len(text))
	e.frame = append(e.frame, text[:n]...)
	if len(e.frame) >= preludeBytes {
		switch size := frameLength(e.frame); {
		case size > maxFrameBytes:
			e.frame = e.frame[:0]
			e.passing = size - preludeBytes
		case size <= int64(len(e.frame)):
			e.read(e.frame[:size], answer)
			e.frame = e.frame[:0]
		}
	}
	return n
}

func frameLength(prelude []byte) int64 { return int64(binary.BigEndian.Uint32(prelude)) }

func (e *eventStream) read(frame []byte, answer *wire.Answer) {
	end := int64(len(frame) - checksumBytes)
	e.lost = end < preludeBytes || preludeBytes+frameLength(frame[4:]) > end
	if e.lost {
		return
	}
	start := preludeBytes + frameLength(frame[4:])
	headers, payload := frame[preludeBytes:start], frame[start:end]
	switch {
	case !bytes.Contains(headers, []byte(eventHeader)):
		answer.Fail()
	case bytes.Contains(headers, []byte("\x00\x05chunk")): // a model's own event, in base64
		s := jsonscan.New(payload)
		for o := s.Object(); o.Find("bytes"); {
			var err error
			if e.decoded, err = base64.StdEncoding.AppendDecode(e.decoded[:0], wire.Word(s)); err == nil {
				answer.Take(e.decoded)
			}
		}
	default:
		answer.Take(payload)
	}
}

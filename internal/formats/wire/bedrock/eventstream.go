package bedrock

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// A frame is its length, that of its headers and a checksum, four bytes each,
// then the headers, the payload and another checksum. The caller's SDK checks
// the sums.
const (
	preludeBytes  = 12
	checksumBytes = 4
	// maxFrameBytes is the longest frame that is decoded. Longer ones hold images,
	// never usage, and are only forwarded.
	maxFrameBytes = 1 << 20

	// eventHeader is the header (of type string and length 5) that every frame
	// has, except those for errors.
	eventHeader = ":message-type\x07\x00\x05event"
)

// eventStream is the framing of application/vnd.amazon.eventstream.
type eventStream struct {
	frame    []byte // an incomplete frame
	skipping int64  // the remaining bytes of a frame that is too long
	broken   bool   // a frame had an impossible length, so no more can be found
	decoded  []byte
}

// FramingOf returns the framing of a reply that is an event stream, or else nil.
func FramingOf(header http.Header) wire.Framing {
	if strings.Contains(header.Get("Content-Type"), "amazon.eventstream") {
		return &eventStream{}
	}
	return nil
}

func (e *eventStream) Feed(chunk []byte, answer *wire.Answer) []byte {
	for rest := chunk; len(rest) > 0 && !e.broken; {
		rest = rest[e.next(rest, answer):]
	}
	return chunk
}

// next consumes text up to the end of a frame or of its prelude, and returns the number of bytes consumed.
func (e *eventStream) next(text []byte, answer *wire.Answer) int {
	if e.skipping > 0 {
		n := min(e.skipping, int64(len(text)))
		e.skipping -= n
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
			e.skipping = size - preludeBytes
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
	e.broken = end < preludeBytes || preludeBytes+frameLength(frame[4:]) > end
	if e.broken {
		return
	}
	start := preludeBytes + frameLength(frame[4:])
	headers := frame[preludeBytes:start]
	payload := frame[start:end]
	switch {
	case !bytes.Contains(headers, []byte(eventHeader)):
		answer.Fail()
	case bytes.Contains(headers, []byte("\x00\x05chunk")): // a model's own event, in base64
		s := jsonscan.New(payload)
		for o := s.Object(); o.Find("bytes"); {
			var err error
			e.decoded, err = base64.StdEncoding.AppendDecode(e.decoded[:0], wire.ReadString(s))
			if err == nil {
				answer.DecodeValue(e.decoded)
			}
		}
	default:
		answer.DecodeValue(payload)
	}
}

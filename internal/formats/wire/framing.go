package wire

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// Framing splits a reply's body into the JSON values that it carries.
type Framing interface {
	// Feed works like ReplyReader.Feed, and passes each value to answer.DecodeValue.
	Feed(chunk []byte, answer *Answer) (forward []byte)
}

// textFraming reads one JSON object, an array of them, or server-sent events.
// The body's first byte tells which: not every server sends a Content-Type.
type textFraming struct {
	value    document
	isJSON   bool
	isEvents bool

	prefix int // how many bytes of "data:" the current line has matched
	line   lineKind

	// hiding says that the usage event is still to be removed from the stream.
	// Until then, a line is forwarded only once it is complete.
	hiding  bool
	partial []byte // the incomplete line
	out     []byte // what to forward, if it is not a prefix of the chunk
	tooLong bool   // the current line is too long to be the usage event
	hidden  bool   // the usage event was removed, but the blank line after it not yet
}

type lineKind uint8

const (
	blankLine lineKind = iota
	dataLine
	otherLine
)

// maxHiddenBytes is many times the length of an event that holds only usage.
const maxHiddenBytes = 16 << 10

func (t *textFraming) Feed(chunk []byte, answer *Answer) []byte {
	if !t.isJSON && !t.isEvents {
		start := bytes.TrimLeft(chunk, " \t\r\n")
		if len(start) == 0 {
			return chunk
		}
		t.isJSON = start[0] == '{' || start[0] == '['
		t.isEvents = !t.isJSON
		answer.Streamed = start[0] != '{'
		if t.isEvents && len(start) < len(chunk) {
			return append(bytes.Clone(chunk[:len(chunk)-len(start)]), t.Feed(start, answer)...)
		}
	}
	switch {
	case t.isJSON:
		t.readObjects(chunk, answer)
	case t.hiding || t.hidden:
		return t.readHiding(chunk, answer)
	default:
		for part := range bytes.Lines(chunk) {
			t.readLine(part, answer)
		}
	}
	return chunk
}

func (t *textFraming) readObjects(text []byte, answer *Answer) {
	for len(text) > 0 {
		if len(t.value.kept) == 0 {
			start := bytes.IndexByte(text, '{')
			if start < 0 {
				return
			}
			text = text[start:]
		}
		n, closed := t.value.write(text)
		answer.pendingBytes += int64(n)
		text = text[n:]
		if closed {
			t.decodeValue(answer)
			answer.Ended = answer.Ended || !answer.Streamed
			answer.pendingBytes = 0
		}
	}
}

func (t *textFraming) decodeValue(answer *Answer) {
	answer.DecodeValue(t.value.kept)
	t.value.reset()
}

// end reads a last line that has no line break, and returns the part that was not yet forwarded.
func (t *textFraming) end(answer *Answer) []byte {
	if !t.isEvents {
		return nil
	}
	t.out = nil // the caller may still be using the previous result
	return bytes.TrimSuffix(t.Feed([]byte("\n"), answer), []byte("\n"))
}

// readLine reads a line, or a part of one.
func (t *textFraming) readLine(part []byte, answer *Answer) {
	const field = "data:"
	part, ends := bytes.CutSuffix(part, []byte("\n"))
	for t.line == blankLine && len(part) > 0 {
		switch part[0] {
		case field[t.prefix]:
			t.prefix++
			part = part[1:]
			if t.prefix == len(field) {
				t.line = dataLine
			}
		case '{': // Gemini sends an error with no field name
			t.line = dataLine
		case '\r':
			part = part[1:]
		default:
			t.line = otherLine
		}
	}

	if t.line == dataLine {
		// Nearly every event arrives in one piece, and is decoded without a copy.
		if ends && len(t.value.kept) == 0 && len(part) <= verbatimBytes && isWhole(part) {
			answer.DecodeValue(part)
			part = nil
		}
		for len(part) > 0 {
			n, _ := t.value.write(part)
			part = part[n:]
		}
	}
	if ends {
		t.endLine(answer)
	}
}

// isWhole reports whether text is one JSON value, and so not the first line of a longer one.
func isWhole(text []byte) bool {
	s := jsonscan.New(text)
	s.Skip()
	return s.Err() == nil && !s.More()
}

// endLine decodes the event's value if it is complete. A value may span several lines.
func (t *textFraming) endLine(answer *Answer) {
	switch v := &t.value; {
	case len(v.kept) == 0:
	case len(v.open) == 0 || v.broken || v.inString: // a string cannot span lines
		t.decodeValue(answer)
	case t.line == blankLine:
		v.reset()
	}
	t.line = blankLine
	t.prefix = 0
}

// readHiding forwards every line except the first event that holds only usage.
func (t *textFraming) readHiding(chunk []byte, answer *Answer) []byte {
	// The result is chunk[:unchanged] followed by t.out. Copying into t.out starts
	// only when a line is held back or removed.
	unchanged := 0
	copying := len(t.partial) > 0
	t.out = t.out[:0]
	for part := range bytes.Lines(chunk) {
		ends := part[len(part)-1] == '\n'
		t.tooLong = t.tooLong || len(t.partial)+len(part) > maxHiddenBytes
		blank := t.line == blankLine && len(bytes.Trim(part, "\r\n")) == 0
		answer.OnlyUsage = false
		t.readLine(part, answer)
		hides := t.hiding && answer.OnlyUsage && !t.tooLong
		t.hiding = t.hiding && !hides

		switch {
		case hides || t.hidden && blank:
			t.partial = t.partial[:0]
			t.hidden = hides || !ends
			copying = true
		case !ends && t.hiding && !t.tooLong:
			t.partial = append(t.partial, part...)
		case copying:
			t.out = append(t.out, t.partial...)
			t.out = append(t.out, part...)
			t.partial = t.partial[:0]
			t.hidden = false
		default:
			unchanged += len(part)
			t.hidden = false
		}
		t.tooLong = t.tooLong && !ends
	}
	switch {
	case len(t.out) == 0:
		return chunk[:unchanged]
	case unchanged == 0:
		return t.out
	}
	return append(chunk[:unchanged:unchanged], t.out...)
}

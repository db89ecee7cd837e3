package wire

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// Framing cuts a reply's body into the JSON values that it carries.
type Framing interface {
	// Feed is Reply.Feed, and gives each value to answer.Take.
	Feed(chunk []byte, answer *Answer) (forward []byte)
}

// textFraming reads one JSON object, an array of them, or server-sent events.
// The body's first byte tells which: not every server sends a Content-Type.
type textFraming struct {
	value    document
	isJSON   bool
	isEvents bool

	prefix int // how much of "data:" the line has begun with
	line   lineKind

	// While an event is still to be hidden, lines pass only once they are whole.
	hiding    bool
	held, out []byte
	tooLong   bool // to be the hidden line
	hidden    bool // the line, but not yet the blank one after it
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
			t.take(answer)
			answer.Ended = answer.Ended || !answer.Streamed
			answer.pendingBytes = 0
		}
	}
}

func (t *textFraming) take(answer *Answer) {
	answer.Take(t.value.kept)
	t.value.reset()
}

// end takes a last line that has no line break, and returns what was held back of it.
func (t *textFraming) end(answer *Answer) []byte {
	if !t.isEvents {
		return nil
	}
	t.out = nil // the caller may still have the last of it
	return bytes.TrimSuffix(t.Feed([]byte("\n"), answer), []byte("\n"))
}

// readLine takes a line, or a part of one.
func (t *textFraming) readLine(part []byte, answer *Answer) {
	const field = "data:"
	part, ends := bytes.CutSuffix(part, []byte("\n"))
	for t.line == blankLine && len(part) > 0 {
		switch part[0] {
		case field[t.prefix]:
			t.prefix, part = t.prefix+1, part[1:]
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
		// Nearly every event comes in one piece, and is read where it lies.
		if ends && len(t.value.kept) == 0 && len(part) <= wholeBytes && isWhole(part) {
			answer.Take(part)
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

// endLine takes the event's value once it is whole, which may be several lines on.
func (t *textFraming) endLine(answer *Answer) {
	switch v := &t.value; {
	case len(v.kept) == 0:
	case len(v.open) == 0 || v.broken || v.inString: // no string goes on past its line
		t.take(answer)
	case t.line == blankLine:
		v.reset()
	}
	t.line, t.prefix = blankLine, 0
}

// readHiding passes on all lines but the first event that holds only usage.
func (t *textFraming) readHiding(chunk []byte, answer *Answer) []byte {
	// As long as nothing is held back or left out, chunk[:clean] is the result.
	clean, copying := 0, len(t.held) > 0
	t.out = t.out[:0]
	for part := range bytes.Lines(chunk) {
		ends := part[len(part)-1] == '\n'
		t.tooLong = t.tooLong || len(t.held)+len(part) > maxHiddenBytes
		blank := t.line == blankLine && len(bytes.Trim(part, "\r\n")) == 0
		answer.OnlyUsage = false
		t.readLine(part, answer)
		hides := t.hiding && answer.OnlyUsage && !t.tooLong
		t.hiding = t.hiding && !hides

		switch {
		case hides || t.hidden && blank:
			t.held = t.held[:0]
			t.hidden = hides || !ends
			copying = true
		case !ends && t.hiding && !t.tooLong:
			t.held = append(t.held, part...)
		case copying:
			t.out = append(append(t.out, t.held...), part...)
			t.held = t.held[:0]
			t.hidden = false
		default:
			clean, t.hidden = clean+len(part), false
		}
		t.tooLong = t.tooLong && !ends
	}
	switch {
	case len(t.out) == 0:
		return chunk[:clean]
	case clean == 0:
		return t.out
	}
	return append(chunk[:clean:clean], t.out...)
}

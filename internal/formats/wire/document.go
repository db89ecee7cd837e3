package wire

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// Limits on how much of one JSON value in a reply is kept. Usage comes last, after
// vectors and images of many megabytes. So a long value is not cut off at the
// end. Its strings and arrays are shortened instead.
const (
	verbatimBytes    = 256 << 10 // this many bytes are kept unchanged
	shortStringBytes = 256       // after that, this much of each string is kept
	shortArrayBytes  = 64 << 10  // and this much of each array
	maxDocumentBytes = 1 << 20
)

// document assembles a JSON object from chunks, in bounded memory. What it keeps
// does not depend on where the chunks are split.
type document struct {
	kept []byte
	// open has an entry for each unclosed array or object. For an array it is the
	// length of kept at which further elements are dropped. For an object it is zero.
	open []int
	// dropping is the bracket depth within the part that is being dropped.
	dropping int

	inString, escaping bool
	stringEnd          int  // the length of kept at which the current string is cut
	broken             bool // the value is too long or too deep, even when shortened
}

func (d *document) reset() { *d = document{kept: d.kept[:0], open: d.open[:0]} }

// write consumes text up to the bracket that closes the outermost value, and
// returns the number of bytes consumed.
func (d *document) write(text []byte) (n int, closed bool) {
	if d.kept == nil {
		d.kept = make([]byte, 0, min(len(text), verbatimBytes))
	}
	for n < len(text) && !d.broken {
		if d.inString {
			n += d.writeString(text[n:])
			continue
		}
		if d.dropping > 0 {
			n += indexQuoteOrBracket(text[n:])
			if n == len(text) {
				break
			}
		}
		n++
		if d.writeByte(text[n-1]) {
			return n, true
		}
	}
	return len(text), false
}

func (d *document) writeByte(c byte) (closed bool) {
	depth := len(d.open)
	switch {
	case c == '"':
		d.inString = true
		d.stringEnd = max(len(d.kept), verbatimBytes) + shortStringBytes
	case d.dropping > 0 && (c == '{' || c == '['):
		d.dropping++
	case d.dropping > 1 && (c == '}' || c == ']'):
		d.dropping--
	case c == '{':
		d.open = append(d.open, 0)
	case c == '[':
		d.open = append(d.open, max(len(d.kept), verbatimBytes)+shortArrayBytes)
	case depth == 0:
	case c == '}' || c == ']':
		d.open = d.open[:depth-1]
		d.dropping = 0
		closed = depth == 1
	case c == ',' && d.open[depth-1] != 0 && len(d.kept) >= d.open[depth-1]:
		d.dropping = 1
	}
	if d.dropping == 0 {
		d.kept = append(d.kept, c)
	}
	d.broken = len(d.kept) > maxDocumentBytes || len(d.open) > jsonscan.MaxDepth
	return closed
}

// writeString consumes text up to the string's closing quote.
func (d *document) writeString(text []byte) int {
	end := d.closingQuote(text)
	d.inString = end == len(text)
	if d.dropping == 0 {
		d.kept = append(d.kept, text[:min(end, d.stringEnd-len(d.kept))]...)
		if !d.inString {
			if len(d.kept) == d.stringEnd {
				d.kept = bytes.TrimRight(d.kept, `\`) // the cut may have split an escape
			}
			d.kept = append(d.kept, '"')
		}
	}
	return min(end+1, len(text))
}

// closingQuote returns the index of the first unescaped quote, or len(text).
func (d *document) closingQuote(text []byte) int {
	for from := 0; ; {
		end := len(text)
		if i := bytes.IndexByte(text[from:], '"'); i >= 0 {
			end = from + i
		}
		first := end
		for first > from && text[first-1] == '\\' {
			first--
		}
		escaped := ((end-first)%2 == 1) != (d.escaping && first == from)
		d.escaping = escaped && end == len(text)
		if end == len(text) || !escaped {
			return end
		}
		from = end + 1
	}
}

// indexQuoteOrBracket returns the length of text before its first quote or bracket.
func indexQuoteOrBracket(text []byte) int {
	const window = 4 << 10 // limits the search for a character that does not occur
	for from := 0; from < len(text); from += window {
		part := text[from:min(from+window, len(text))]
		whole := len(part)
		for _, mark := range []byte(`"][}{`) {
			if i := bytes.IndexByte(part, mark); i >= 0 {
				part = part[:i]
			}
		}
		if len(part) < whole {
			return from + len(part)
		}
	}
	return len(text)
}

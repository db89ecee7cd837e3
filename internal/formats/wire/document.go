package wire

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// What is kept of one JSON value in a reply. Usage comes last, behind vectors
// and images of many megabytes, so the rest is thinned and not cut off.
const (
	wholeBytes       = 256 << 10 // are kept as they stand
	thinStringBytes  = 256       // of each string after that
	thinArrayBytes   = 64 << 10  // of each array after that
	maxDocumentBytes = 1 << 20
)

// document gathers a JSON object from pieces, in bounded memory. What it keeps
// does not depend on where the pieces end.
type document struct {
	kept []byte
	// open has an entry for each open array or object: for an array the length
	// of kept at which it is full, and zero for an object.
	open []int
	// dropping counts the brackets that are open in what is being left out.
	dropping int

	inString, escaping bool
	stringEnd          int // the length of kept at which the string is cut
	broken             bool
}

func (d *document) reset() { *d = document{kept: d.kept[:0], open: d.open[:0]} }

// write takes text up to the bracket that closes the outermost value, and
// returns how much that was.
func (d *document) write(text []byte) (n int, closed bool) {
	if d.kept == nil {
		d.kept = make([]byte, 0, min(len(text), wholeBytes))
	}
	for n < len(text) && !d.broken {
		if d.inString {
			n += d.writeString(text[n:])
			continue
		}
		if d.dropping > 0 {
			n += toStructure(text[n:])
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
		d.stringEnd = max(len(d.kept), wholeBytes) + thinStringBytes
	case d.dropping > 0 && (c == '{' || c == '['):
		d.dropping++
	case d.dropping > 1 && (c == '}' || c == ']'):
		d.dropping--
	case c == '{':
		d.open = append(d.open, 0)
	case c == '[':
		d.open = append(d.open, max(len(d.kept), wholeBytes)+thinArrayBytes)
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

// writeString takes text up to the string's closing quote.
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

// toStructure returns the length of text before its first quote or bracket.
func toStructure(text []byte) int {
	const window = 4 << 10 // so that a mark which is absent is not sought far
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

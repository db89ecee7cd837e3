package table

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// HeadBytes of a file are enough to tell whether it is a table.
	HeadBytes = 64 << 10
	// LongHeadBytes are for JSON that does not show what it is within HeadBytes.
	LongHeadBytes = 8 << 20
	// MaxRowBytes is the longest row. A longer one refuses the table, as it is
	// most likely a quote that was never closed.
	MaxRowBytes = 16 << 20
)

var errLongRow = fmt.Errorf("the next row is longer than the limit of %d MiB; close its quote, or remove the columns of text", MaxRowBytes>>20)

// text is a table's file as UTF-8.
type text struct {
	*bufio.Reader
	source io.Reader
	// sinceRow counts the bytes read since the last whole row.
	sinceRow int
}

func newText(file io.Reader) *text {
	decoded := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), HeadBytes)
	t := &text{source: decoded}
	// A fault is met again by whoever reads on. Excel for Mac ends lines in a bare return.
	if head, _ := decoded.Peek(HeadBytes); bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		t.source = transform.NewReader(decoded, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	t.Reader = bufio.NewReaderSize(bounded{t}, HeadBytes)
	return t
}

// bounded keeps the readers of lines, which have no limit, to MaxRowBytes.
type bounded struct{ *text }

func (b bounded) Read(p []byte) (int, error) {
	if b.sinceRow > MaxRowBytes {
		return 0, errLongRow
	}
	n, err := b.source.Read(p)
	b.sinceRow += n
	return n, err
}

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
	// LongHeadBytes is how much more is read of JSON whose format does not show within HeadBytes.
	LongHeadBytes = 8 << 20
	// maxRowBytes is the length of the longest row. A longer row rejects the whole table,
	// since it is most likely a quote that was never closed.
	maxRowBytes = 16 << 20
)

var errLongRow = fmt.Errorf(
	"the next row is longer than the limit of %d MiB; close its quote, or remove the columns of text", maxRowBytes>>20)

// textReader reads a table's file as UTF-8.
type textReader struct {
	*bufio.Reader
	source io.Reader
	// sinceRow counts the bytes read since the last complete row.
	sinceRow int
}

func newTextReader(file io.Reader) *textReader {
	decoded := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), HeadBytes)
	t := &textReader{source: decoded}
	head, _ := decoded.Peek(HeadBytes) // a later read reports any error
	// Excel for Mac ends lines with only a carriage return.
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		t.source = transform.NewReader(decoded, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	t.Reader = bufio.NewReaderSize(rowLimiter{t}, HeadBytes)
	return t
}

// rowLimiter fails once a row exceeds maxRowBytes. The CSV and line readers have no limit of their own.
type rowLimiter struct{ *textReader }

func (b rowLimiter) Read(p []byte) (int, error) {
	if b.sinceRow > maxRowBytes {
		return 0, errLongRow
	}
	n, err := b.source.Read(p)
	b.sinceRow += n
	return n, err
}

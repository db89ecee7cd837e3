package table

import (
	"bytes"
	"errors"
	"io"
)

// documents splits JSON documents into rows. A document is a row, an array of rows, or
// a page from an API, which is an object that has a list of rows. A file may have any
// number of documents. Only one row is in memory at a time, however long the file is.
type documents struct {
	in   *textReader
	line int64
	// open has the brackets that are open around the rows: [ for an array, and { for a page.
	open   []byte
	object []byte
}

// rowsKey matches the key that comes just before a page's list of rows.
var rowsKey = lazyPattern(`"(data|events|logEvents|observations)"\s*:\s*$`)

// maxOpen is more brackets than any list of pages has around its rows.
const maxOpen = 16

var errBrokenJSON = errors.New("the JSON is broken or cut short here; save the file again, whole")

func (d *documents) next() ([]byte, int64, error) {
	for {
		c, err := d.in.ReadByte()
		if err != nil {
			return nil, d.line, d.readError(err, len(d.open) > 0)
		}
		switch {
		case c == '\n':
			d.line++
		case c == ' ' || c == '\t' || c == '\r' || c == ',':
		case c == '#' || c == '/' || c == '`': // a comment or a code fence
			_, _ = d.in.ReadBytes('\n') // the next read reports any error
			d.line++
		case c == '[' && len(d.open) < maxOpen:
			d.open = append(d.open, c)
		case c == ']' && len(d.open) > 0:
			if err := d.closeList(); err != nil {
				return nil, d.line, err
			}
		case c == '{' && len(d.open) < maxOpen:
			line := d.line
			d.object = append(d.object[:0], c)
			isPage, err := d.readObject(true)
			if err != nil || !isPage {
				return d.object, line, err
			}
			d.open = append(d.open, '{')
		default:
			return nil, d.line, &UnreadableError{d.line, errBrokenJSON}
		}
	}
}

// readError returns the error for a failed read. The file may end only between documents.
func (d *documents) readError(err error, inDocument bool) error {
	if inDocument && errors.Is(err, io.EOF) {
		return &UnreadableError{d.line, errBrokenJSON}
	}
	return err
}

// closeList ends a list of rows. If the list is in a page, it skips the rest of that page.
func (d *documents) closeList() (err error) {
	last := len(d.open) - 1
	if d.open[last] == '{' {
		d.object = d.object[:0]
		_, err = d.readObject(false)
	}
	d.open = d.open[:last]
	return err
}

// readObject reads to the end of an object. If mayBePage is set and the object turns
// out to be a page, it stops where the rows begin.
func (d *documents) readObject(mayBePage bool) (isPage bool, err error) {
	for depth := 1; depth > 0; {
		c, err := d.in.ReadByte()
		if err != nil {
			return false, d.readError(err, true)
		}
		switch c {
		case '\n':
			d.line++
		case '[':
			if mayBePage && depth == 1 && rowsKey().Match(d.object[max(len(d.object)-64, 0):]) {
				return true, nil
			}
			depth++
		case '{':
			depth++
		case ']', '}':
			depth--
		}
		d.object = append(d.object, c)
		if c == '"' {
			if err := d.readString(); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// readString reads to the end of a string.
func (d *documents) readString() error {
	for {
		part, err := d.in.ReadBytes('"')
		if err != nil {
			return d.readError(err, true)
		}
		d.object = append(d.object, part...)
		// The quote is escaped if an odd number of backslashes come before it.
		beforeQuote := part[:len(part)-1]
		backslashes := len(beforeQuote) - len(bytes.TrimRight(beforeQuote, `\`))
		if backslashes%2 == 0 {
			return nil
		}
	}
}

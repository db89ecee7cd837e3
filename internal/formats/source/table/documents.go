package table

import (
	"bytes"
	"errors"
	"io"
)

// documents splits JSON that is not one object to a line: arrays of rows, and
// an API's pages, which hold their rows in a list. Any number may follow each
// other. It keeps only one row in memory, however long the file is.
type documents struct {
	in   *text
	line int64
	// open has the brackets that are open around the rows: [ for an array, and { for a page.
	open   []byte
	object []byte
}

// rowsKey matches the end of a page's text up to its rows.
var rowsKey = lazyPattern(`"(data|events|logEvents|observations)"\s*:\s*$`)

// mostOpen is more brackets than any list of pages has around its rows.
const mostOpen = 16

var errBrokenJSON = errors.New("the JSON is broken or cut short here; save the file again, whole")

func (d *documents) next() ([]byte, int64, error) {
	for {
		c, err := d.in.ReadByte()
		if err != nil {
			return nil, d.line, d.ended(err, len(d.open) > 0)
		}
		switch {
		case c == '\n':
			d.line++
		case c == ' ' || c == '\t' || c == '\r' || c == ',':
		case c == '#' || c == '/' || c == '`': // a comment or a code fence
			_, _ = d.in.ReadBytes('\n') // a fault is met again by the next read
			d.line++
		case c == '[' && len(d.open) < mostOpen:
			d.open = append(d.open, c)
		case c == ']' && len(d.open) > 0:
			if err := d.closeList(); err != nil {
				return nil, d.line, err
			}
		case c == '{' && len(d.open) < mostOpen:
			line := d.line
			d.object = append(d.object[:0], c)
			isPage, err := d.readObject(true)
			if err != nil || !isPage {
				return d.object, line, err
			}
			d.open = append(d.open, '{')
		default:
			return nil, d.line, &Refusal{d.line, errBrokenJSON}
		}
	}
}

// ended returns the error for a failed read. The file may end only between documents.
func (d *documents) ended(err error, within bool) error {
	if within && errors.Is(err, io.EOF) {
		return &Refusal{d.line, errBrokenJSON}
	}
	return err
}

// closeList also passes over the rest of a page, after its rows.
func (d *documents) closeList() (err error) {
	last := len(d.open) - 1
	if d.open[last] == '{' {
		d.object = d.object[:0]
		_, err = d.readObject(false)
	}
	d.open = d.open[:last]
	return err
}

// readObject reads on to the end of an object. If that may be a page, it stops
// where its rows begin.
func (d *documents) readObject(mayBePage bool) (isPage bool, err error) {
	for depth := 1; depth > 0; {
		c, err := d.in.ReadByte()
		if err != nil {
			return false, d.ended(err, true)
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

// readString reads on to the end of a string.
func (d *documents) readString() error {
	for {
		some, err := d.in.ReadBytes('"')
		if err != nil {
			return d.ended(err, true)
		}
		d.object = append(d.object, some...)
		some = some[:len(some)-1]
		if backslashes := len(some) - len(bytes.TrimRight(some, `\`)); backslashes%2 == 0 {
			return nil
		}
	}
}

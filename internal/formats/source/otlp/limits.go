package otlp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Limits on one body. They are checked before decoding, because the decoder follows JSON
// to any depth, and allocates a hundred times the size of a body of empty records.
const (
	// MaxBodyBytes is the limit that OTLP suggests, after decompression.
	MaxBodyBytes = 64 << 20

	maxDepth   = 256
	maxRecords = 200_000   // twenty times the Collector's batch
	maxParts   = 2_000_000 // records, attributes and values together

	// recordDepth is the nesting of a record: in a scope, in a resource, in the request.
	recordDepth = 3
)

// ErrTooLarge marks a body that is past a limit of size.
var ErrTooLarge = errors.New("too large")

var (
	errTooDeep  = fmt.Errorf("values are nested more than %d deep; flatten the attributes", maxDepth)
	errTooMany  = fmt.Errorf("%w: over %d records or %d values; send smaller batches", ErrTooLarge, maxRecords, maxParts)
	errTooLong  = fmt.Errorf("%w: over %d MiB; send smaller batches", ErrTooLarge, MaxBodyBytes>>20)
	errTrailing = errors.New("more follows the JSON object; send one request in each body")
	errCutShort = errors.New("the JSON ends too soon; it was cut short, or is not JSON")
)

func checkSize(encoding Encoding, body []byte) error {
	var c partCounter
	switch {
	case len(body) > MaxBodyBytes:
		return errTooLong
	case encoding == JSON:
		return c.json(body)
	case len(body) > 2*maxRecords: // a part takes at least two bytes, and the decoder limits protobuf's depth itself
		return c.protobuf(body, 1)
	}
	return nil
}

// partCounter counts the parts of a body without decoding it.
type partCounter struct{ records, parts int }

func (c *partCounter) add(depth int) error {
	c.parts++
	if depth <= recordDepth {
		c.records++
	}
	switch {
	case depth > maxDepth:
		return errTooDeep
	case c.records > maxRecords || c.parts > maxParts:
		return errTooMany
	}
	return nil
}

// json counts objects and nulls. It also rejects anything after the request, which
// the decoder would silently drop.
func (c *partCounter) json(body []byte) error {
	depth := 0
	for i := 0; i < len(body); i++ {
		var err error
		switch body[i] {
		case '"':
			i = endOfString(body, i)
		case '{':
			err = c.add(depth / 2) // each level is an array and an object
			depth++
		case 'n':
			err = c.add(depth / 2) // in an array, null is an empty object
		case '[':
			depth++
			if depth > 2*maxDepth {
				err = errTooDeep
			}
		case '}', ']':
			depth--
			if depth == 0 && len(bytes.TrimSpace(body[i+1:])) > 0 {
				err = errTrailing
			}
		}
		if err != nil {
			return err
		}
	}
	if depth > 0 {
		return errCutShort
	}
	return nil
}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(body []byte, start int) int {
	for end := start; ; {
		n := bytes.IndexByte(body[end+1:], '"')
		if n < 0 {
			return len(body)
		}
		end += 1 + n
		slashes := 0
		for body[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return end
		}
	}
}

// Protobuf's wire types that have a payload, and the tags that open a request.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5

	firstField, secondField = 1<<3 | wireBytes, 2<<3 | wireBytes
)

// protobuf counts parts without a schema. It parses every bytes field as a message, until
// that fails. Text soon fails, so the count is only slightly too high.
func (c *partCounter) protobuf(message []byte, depth int) error {
	for len(message) > 0 {
		tag, n := varint(message)
		if n == 0 {
			return nil
		}
		message = message[n:]
		var size uint64
		switch tag & 7 {
		case wireFixed64:
			size = 8
		case wireFixed32:
			size = 4
		case wireVarint, wireBytes:
			value, n := varint(message)
			if n == 0 {
				return nil
			}
			message = message[n:]
			if tag&7 == wireBytes {
				size = value
			}
		}
		if size > uint64(len(message)) || tag&7 > wireFixed32 {
			return nil
		}
		if tag&7 == wireBytes {
			if err := c.add(depth); err != nil {
				return err
			}
			if err := c.protobuf(message[:size], depth+1); err != nil {
				return err
			}
		}
		message = message[size:]
	}
	return nil
}

// varint returns a number and its length, or a length of zero. Like the decoder,
// and unlike binary.Uvarint, it goes on past bits that overflow.
func varint(from []byte) (value uint64, n int) {
	for i, b := range from[:min(len(from), binary.MaxVarintLen64)] {
		value |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

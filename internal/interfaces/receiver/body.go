package receiver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
)

// smallBytes is more than a client's usual export.
const smallBytes = 1 << 20

var (
	errTooLarge = exportError{
		http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d MiB; send smaller batches", otlp.MaxBodyBytes>>20),
	}
	errTooSlow  = exportError{http.StatusServiceUnavailable, "the body took too long to arrive; try again"}
	errCutShort = exportError{http.StatusBadRequest, "the body ends too soon"}
	errNotGzip  = exportError{http.StatusBadRequest, "the body is said to be gzip, and is not, or is damaged"}
)

// readBody reads a body of the declared size, which is negative if it is unknown. It
// reserves memory as the bytes arrive, so that a slow sender holds little.
func readBody(from io.Reader, declared int64, memory *reservation) ([]byte, error) {
	limit := int(declared)
	switch {
	case declared > otlp.MaxBodyBytes:
		return nil, errTooLarge
	case declared < 0:
		limit = otlp.MaxBodyBytes + 1
	}
	var body []byte
	for len(body) < limit {
		if len(body) == cap(body) {
			capacity := min(max(4*cap(body), smallBytes/4), limit)
			if capacity == otlp.MaxBodyBytes {
				capacity = limit // avoids copying the whole body just to detect one byte too many
			}
			if err := memory.grow(capacity - cap(body)); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, capacity), body...)
		}
		n, err := from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case err == nil || len(body) == limit:
		case errors.Is(err, io.EOF) && declared < 0:
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, errTooSlow
		default:
			return nil, errCutShort
		}
	}
	if declared < 0 {
		return nil, errTooLarge
	}
	return body, nil
}

// isGzip reports whether a compression's name means gzip. Any other compression is an error.
func isGzip(name string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	}
	return false, exportError{
		http.StatusUnsupportedMediaType, "gasto takes gzip or no compression; set the exporter's to one of these",
	}
}

// inflate decompresses gzip. A large body is measured before memory is allocated
// for it, so that a decompression bomb costs no memory.
func inflate(compressed []byte, memory *reservation) ([]byte, error) {
	if len(compressed) == 0 {
		return nil, nil
	}
	decompressor, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, errNotGzip
	}
	if err := memory.grow(smallBytes); err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(decompressor, smallBytes))
	if err != nil {
		return nil, errNotGzip
	}
	if len(head) < smallBytes {
		memory.shrink(smallBytes - len(head))
		return head, nil
	}

	rest, err := io.Copy(io.Discard, io.LimitReader(decompressor, otlp.MaxBodyBytes-smallBytes+1))
	switch {
	case smallBytes+rest > otlp.MaxBodyBytes:
		return nil, errTooLarge
	case err != nil || decompressor.Reset(bytes.NewReader(compressed)) != nil:
		return nil, errNotGzip
	}
	if err := memory.grow(int(rest)); err != nil {
		return nil, err
	}
	body := make([]byte, smallBytes+rest)
	_, err = io.ReadFull(decompressor, body)
	return body, err
}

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
	errTooLarge = refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d MiB; send smaller batches", otlp.MaxBodyBytes>>20)}
	errTooSlow  = refusal{http.StatusServiceUnavailable, "the body took too long to arrive; try again"}
	errCutShort = refusal{http.StatusBadRequest, "the body ends too soon"}
	errNotGzip  = refusal{http.StatusBadRequest, "the body is said to be gzip, and is not, or is damaged"}
)

// readBody reads a body of the declared size, or of any if that is negative. It
// takes memory as the bytes arrive, so that a slow sender holds little.
func readBody(from io.Reader, declared int64, claim *claim) ([]byte, error) {
	most := int(declared)
	switch {
	case declared > otlp.MaxBodyBytes:
		return nil, errTooLarge
	case declared < 0:
		most = otlp.MaxBodyBytes + 1
	}
	var body []byte
	for len(body) < most {
		if len(body) == cap(body) {
			room := min(max(4*cap(body), smallBytes/4), most)
			if room == otlp.MaxBodyBytes {
				room = most // spares a copy of it all for the byte that passes the limit
			}
			if err := claim.take(room - cap(body)); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, room), body...)
		}
		n, err := from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case err == nil || len(body) == most:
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

// isGzip reads the name of a compression.
func isGzip(name string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	}
	return false, refusal{http.StatusUnsupportedMediaType, "gasto takes gzip or no compression; set the exporter's to one of these"}
}

// inflate undoes gzip. A large body is measured before any room is made for
// it, so that a bomb takes no memory.
func inflate(packed []byte, claim *claim) ([]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNotGzip
	}
	if err := claim.take(smallBytes); err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(unpacker, smallBytes))
	if err != nil {
		return nil, errNotGzip
	}
	if len(head) < smallBytes {
		claim.give(smallBytes - len(head))
		return head, nil
	}

	rest, err := io.Copy(io.Discard, io.LimitReader(unpacker, otlp.MaxBodyBytes-smallBytes+1))
	switch {
	case smallBytes+rest > otlp.MaxBodyBytes:
		return nil, errTooLarge
	case err != nil || unpacker.Reset(bytes.NewReader(packed)) != nil:
		return nil, errNotGzip
	}
	if err := claim.take(int(rest)); err != nil {
		return nil, err
	}
	body := make([]byte, smallBytes+rest)
	_, err = io.ReadFull(unpacker, body)
	return body, err
}

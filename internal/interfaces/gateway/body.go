package gateway

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/gasto-dev/gasto/internal/formats/wire"
)

const (
	// MaxBodyBytes is twice what the providers take, and holds after decompression too.
	MaxBodyBytes = 64 << 20
	// bodiesBytes is for all requests together. One that does not fit waits.
	bodiesBytes = 512 << 20
	// smallBytes is a body that is not worth counting, nor letting go of early.
	smallBytes = 16 << 10
	// bodyTimeout is for sending a request, so that a stalled one frees its memory.
	bodyTimeout = 2 * time.Minute
)

var errTooLarge = refusal{wire.TooLarge, fmt.Sprintf("the request is larger than the limit of %d MiB", MaxBodyBytes>>20)}

// readBody reads the caller's request, and returns it as it came and decoded.
func (x *exchange) readBody() (sent, plain []byte, err error) {
	size := x.r.ContentLength
	encoding := x.r.Header.Get("Content-Encoding")
	switch {
	case size > MaxBodyBytes:
		return nil, nil, errTooLarge
	case encoding != "" && encoding != "identity" && encoding != "gzip" && encoding != "zstd":
		return nil, nil, refusal{wire.BadRequest, "a request can be metered as it is, or compressed with gzip or zstd"}
	}
	_ = x.control.SetReadDeadline(time.Now().Add(bodyTimeout)) // where that cannot be done, nothing is lost
	if size < 0 {
		sent, err = x.readAll(x.r.Body)
	} else if err = x.claim(size); err == nil {
		sent = make([]byte, size)
		_, err = io.ReadFull(x.r.Body, sent)
	}
	if err != nil {
		return nil, nil, asRefusal(err, "the request's body was cut short")
	}
	_ = x.control.SetReadDeadline(time.Time{})

	var decoded io.Reader
	switch encoding {
	case "gzip":
		decoded, err = gzip.NewReader(bytes.NewReader(sent))
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bytes.NewReader(sent), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxBodyBytes)); err == nil {
			defer decoder.Close()
			decoded = decoder
		}
	default:
		return sent, sent, nil
	}
	if err == nil {
		plain, err = x.readAll(decoded)
	}
	return sent, plain, asRefusal(err, "the request's body is not valid "+encoding)
}

func asRefusal(err error, message string) error {
	if _, is := errors.AsType[refusal](err); is || err == nil {
		return err
	}
	return refusal{wire.BadRequest, message}
}

// readAll reads a body of unknown size, and claims memory as it grows.
func (x *exchange) readAll(in io.Reader) ([]byte, error) {
	var body bytes.Buffer
	for step := int64(smallBytes); ; step = int64(body.Len()) {
		if err := x.claim(step); err != nil {
			return nil, err
		}
		switch _, err := io.CopyN(&body, in, min(step, MaxBodyBytes+1-int64(body.Len()))); {
		case body.Len() > MaxBodyBytes:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			return body.Bytes(), nil
		case err != nil:
			return nil, err
		}
	}
}

// claim takes memory for a body. Only a request that holds none waits for it,
// so that requests cannot wait for each other in a ring.
func (x *exchange) claim(size int64) error {
	switch {
	case size <= smallBytes:
		return nil
	case x.claimed == 0 && x.bodies.Acquire(x.r.Context(), size) == nil || x.claimed > 0 && x.bodies.TryAcquire(size):
		x.claimed += size
		return nil
	}
	return refusal{wire.Unavailable, "too many large requests are under way; try again"}
}

func (x *exchange) unclaim() {
	if x.claimed > 0 {
		x.bodies.Release(x.claimed)
		x.claimed = 0
	}
}

// attach gives a request its body. The request lives as long as its answer,
// so the function that is returned lets go of a large body once that has begun.
func attach(out *http.Request, body []byte) (letGo func()) {
	out.ContentLength = int64(len(body))
	if len(body) == 0 {
		return func() {}
	}
	out.GetBody = func() (io.ReadCloser, error) {
		if len(body) <= smallBytes {
			return io.NopCloser(bytes.NewReader(body)), nil // which is sent with the header, in one write
		}
		return &fleeting{rest: body}, nil
	}
	out.Body, _ = out.GetBody()
	return func() { body = nil }
}

// fleeting is a body that is dropped when the transport is done with it.
type fleeting struct {
	mutex sync.Mutex
	rest  []byte
}

func (f *fleeting) Read(p []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

func (f *fleeting) Close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.rest = nil
	return nil
}

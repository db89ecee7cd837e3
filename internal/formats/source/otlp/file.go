package otlp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// headBytes is enough of a file to tell its form.
	headBytes = 512
	// batchReports is how much is gathered before it is handed on, as a line often holds one call.
	batchReports = 2048

	lengthBytes = 4
	zstdMagic   = "\x28\xb5\x2f\xfd"
)

var errNotOTLP = errors.New("not an OTLP request of logs, traces or metrics")

// IsFile reports whether a file that starts with head is one for ReadFile.
func IsFile(head []byte) bool {
	head, _, _ = transform.Bytes(asUTF8(), head) // a head may end in mid-character
	return jsonSignal(head) != "" || isFramed(head) || isProtobuf(head)
}

func asUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// jsonSignal returns the signal that a request's first key names, or "".
func jsonSignal(body []byte) Signal {
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(body), []byte("{"))
	rest, isString := bytes.CutPrefix(bytes.TrimSpace(rest), []byte(`"`))
	if key, _, _ := bytes.Cut(rest, []byte(`"`)); isObject && isString {
		switch string(key) {
		case "resourceLogs", "resource_logs":
			return SignalLogs
		case "resourceSpans", "resource_spans":
			return SignalTraces
		case "resourceMetrics", "resource_metrics":
			return SignalMetrics
		}
	}
	return ""
}

// isProtobuf reports whether head opens three messages, each inside the last,
// with the field numbers that a request of any signal has there.
func isProtobuf(head []byte) bool {
	room := uint64(MaxBodyBytes)
	for level := range 3 {
		if len(head) < 2 || head[0] != firstField && (level == 0 || head[0] != secondField) {
			return false
		}
		size, n := varint(head[1:])
		if n == 0 || size >= room {
			return false
		}
		head = head[1+n:]
		if size > 0 { // after an empty resource comes its sibling
			room = size
		}
	}
	return true
}

// isFramed reports whether head starts with a length and then a request.
func isFramed(head []byte) bool {
	if len(head) <= lengthBytes || binary.BigEndian.Uint32(head) > MaxBodyBytes {
		return false
	}
	body := head[lengthBytes:]
	return isProtobuf(body) || jsonSignal(body) != "" || bytes.HasPrefix(body, []byte(zstdMagic))
}

// ReadFile reads what the Collector's file exporter wrote, as lines of JSON or
// as requests that each follow their length, or one saved request. It holds one
// request at a time. What cannot be read goes to skip, with its line, or with
// its number in a file that has no lines. Only r and emit can make it fail.
func ReadFile(r io.Reader, emit func(spend.Batch) error, skip func(line int64, err error)) error {
	f := fileReader{
		in:   bufio.NewReaderSize(transform.NewReader(r, asUTF8()), 64<<10),
		now:  spend.InstantOf(time.Now()),
		emit: emit, skip: skip,
	}
	head, err := f.in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	switch isJSON := jsonSignal(head) != ""; {
	case isJSON && !bytes.HasSuffix(bytes.TrimSpace(firstLine), []byte("{")):
		err = f.lines()
	case isJSON:
		err = f.indented()
	case isFramed(head):
		err = f.frames()
	case isProtobuf(head):
		err = f.whole()
	default:
		err = f.lines()
	}
	return errors.Join(err, f.flush())
}

type fileReader struct {
	in    *bufio.Reader
	now   spend.Instant
	emit  func(spend.Batch) error
	skip  func(line int64, err error)
	batch spend.Batch
}

func (f *fileReader) lines() error {
	var line []byte
	for number := int64(1); ; {
		part, err := f.in.ReadSlice('\n')
		if len(line) <= MaxBodyBytes { // the rest of a longer one is not kept
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		}
		if failed := f.request(number, bytes.TrimSpace(line)); failed != nil || err != nil {
			return failed
		}
		line, number = line[:0], number+1
	}
}

// indented reads requests that were laid out for people, as jq does.
func (f *fileReader) indented() error {
	limited := &io.LimitedReader{R: f.in}
	decoder := json.NewDecoder(limited)
	for number := int64(1); ; number++ {
		var body json.RawMessage
		limited.N = MaxBodyBytes
		err := decoder.Decode(&body)
		_, malformed := errors.AsType[*json.SyntaxError](err)
		switch {
		case err != nil && limited.N == 0:
			f.skip(number, errTooLong)
			return nil
		case malformed || errors.Is(err, io.ErrUnexpectedEOF):
			f.skip(number, fmt.Errorf("the JSON is broken after byte %d, and the rest of the file was not read", decoder.InputOffset()))
			return nil
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			err = f.request(number, body)
		}
		if err != nil {
			return err
		}
	}
}

func (f *fileReader) frames() error {
	unzip, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxBodyBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unzip.Close()

	for number := int64(1); ; number++ {
		body, err := f.frame()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrTooLarge):
			f.skip(number, errors.New("a request's length is wrong or the file was cut short, and the rest of it was not read"))
			return nil
		case err != nil:
			return err
		}
		if bytes.HasPrefix(body, []byte(zstdMagic)) {
			if body, err = unzip.DecodeAll(body, nil); err != nil {
				f.skip(number, fmt.Errorf("a request cannot be decompressed: %w", err))
				continue
			}
		}
		if err := f.request(number, body); err != nil {
			return err
		}
	}
}

func (f *fileReader) frame() ([]byte, error) {
	var size uint32
	if err := binary.Read(f.in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > MaxBodyBytes {
		return nil, ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(f.in, int64(size)))
	if err == nil && len(body) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

func (f *fileReader) whole() error {
	body, err := io.ReadAll(io.LimitReader(f.in, MaxBodyBytes+1))
	if err != nil {
		return err
	}
	return f.request(1, body)
}

func (f *fileReader) request(number int64, body []byte) error {
	d, err := decodeAny(body, f.now)
	switch {
	case err != nil:
		f.skip(number, err)
	case d.Rejected > 0:
		f.skip(number, fmt.Errorf("%d of its calls were left out: %s", d.Rejected, d.Reason))
	}
	f.batch.Append(d.Batch)
	if len(f.batch.Sightings)+len(f.batch.Runs) < batchReports {
		return nil
	}
	return f.flush()
}

func (f *fileReader) flush() error {
	batch := f.batch
	f.batch = spend.Batch{}
	if len(batch.Sightings)+len(batch.Runs) == 0 {
		return nil
	}
	return f.emit(batch)
}

// decodeAny reads a request whose signal is not given. Protobuf does not name
// it, but the records of each signal fail to decode as those before it here.
func decodeAny(body []byte, now spend.Instant) (Delivery, error) {
	if signal := jsonSignal(body); signal != "" {
		return Decode(signal, JSON, body, now)
	}
	if len(body) == 0 || string(body) == "{}" {
		return Delivery{}, nil
	}
	if isProtobuf(body) {
		for _, signal := range [...]Signal{SignalLogs, SignalTraces, SignalMetrics} {
			if d, err := Decode(signal, Protobuf, body, now); err == nil || errors.Is(err, ErrTooLarge) {
				return d, err
			}
		}
	}
	return Delivery{}, errNotOTLP
}

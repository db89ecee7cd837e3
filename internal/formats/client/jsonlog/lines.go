package jsonlog

import (
	"bytes"
	"errors"
	"io"
)

const (
	// maxLineBytes is the longest line, or whole JSON document, that is read.
	// A longer one is reported and skipped.
	maxLineBytes = 64 << 20
	// readBytes is small enough to stay in the processor's cache until it is parsed.
	readBytes = 256 << 10
)

// lineReader splits a stream into lines. Unlike bufio's readers it neither
// copies long lines nor gives up after one that is too long.
type lineReader struct {
	in         io.Reader
	buffer     []byte
	start, end int
	eof        bool
	// whole makes the entire stream one line.
	whole bool
}

// rawLine is one line of a stream. It is valid until the next one is read.
type rawLine struct {
	text []byte // nil if the line is too long
	size int64  // in the stream, with its newline
	// ended says that a newline follows. Without one the writer may not be done.
	ended bool
}

func (r *lineReader) reset(in io.Reader, whole bool) {
	if len(r.buffer) != readBytes {
		r.buffer = make([]byte, readBytes)
	}
	*r = lineReader{in: in, buffer: r.buffer, whole: whole}
}

// next returns io.EOF after the last line.
func (r *lineReader) next() (rawLine, error) {
	var dropped int64 // bytes of a line that is too long to keep
	searched := 0
	for {
		length := r.end - r.start
		i := bytes.IndexByte(r.buffer[r.start+searched:r.end], '\n')
		ended := i >= 0 && !r.whole
		if ended || r.eof {
			line := rawLine{text: r.buffer[r.start:r.end], size: dropped + int64(length), ended: ended}
			if ended {
				length = searched + i + 1
				line.text = line.text[:length-1]
				line.size = dropped + int64(length)
			}
			r.start += length
			if dropped > 0 {
				line.text = nil
			}
			if line.size == 0 {
				return line, io.EOF
			}
			return line, nil
		}
		searched = length
		if length > maxLineBytes || dropped > 0 {
			dropped += int64(length)
			r.start = r.end
			searched = 0
		}
		if err := r.fill(); err != nil {
			return rawLine{}, err
		}
	}
}

// fill reads more of the stream. It first moves the unread bytes to the start
// of the buffer, or into a larger one.
func (r *lineReader) fill() error {
	pending := r.buffer[r.start:r.end]
	if len(pending) == len(r.buffer) {
		r.buffer = make([]byte, min(2*len(pending), maxLineBytes+1))
		copy(r.buffer, pending)
	} else if r.start > 0 {
		copy(r.buffer, pending)
	}
	r.start, r.end = 0, len(pending)
	n, err := r.in.Read(r.buffer[r.end:min(r.end+readBytes, len(r.buffer))])
	r.end += n
	r.eof = errors.Is(err, io.EOF)
	if r.eof {
		return nil
	}
	return err
}

package ingest

import (
	"bytes"
	"errors"
	"io"
)

const (
	// MaxLineBytes is the longest line, or whole JSON document, that is read.
	// A longer one is reported and passed over.
	MaxLineBytes = 64 << 20
	// readBytes fits the processor's cache, where the parser then finds it.
	readBytes = 256 << 10
)

// lineReader splits a stream into lines. Unlike bufio's readers it neither
// copies long lines nor gives up after one that is too long.
type lineReader struct {
	in         io.Reader
	buffer     []byte
	start, end int
	eof        bool
	// whole makes all of the stream one line.
	whole bool
}

// rawLine is valid until the next one is read.
type rawLine struct {
	text []byte // nil if the line is too long
	size int64  // in the stream, with its end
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
	var dropped int64
	for searched := 0; ; {
		length := r.end - r.start
		i := bytes.IndexByte(r.buffer[r.start+searched:r.end], '\n')
		if ended := i >= 0 && !r.whole; ended || r.eof {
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
		if length > MaxLineBytes || dropped > 0 {
			dropped = dropped + int64(length)
			r.start = r.end
			searched = 0
		}
		if err := r.fill(); err != nil {
			return rawLine{}, err
		}
	}
}

func (r *lineReader) fill() error {
	pending := r.buffer[r.start:r.end]
	if len(pending) == len(r.buffer) {
		r.buffer = make([]byte, min(2*len(pending), MaxLineBytes+1))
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

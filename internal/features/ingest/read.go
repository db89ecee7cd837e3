package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A large file is handed over in chunks of at most these sizes, so that
	// memory stays bounded and an interrupted import goes on where it was.
	chunkBytes = 16 << 20
	chunkLines = 4 << 10
	// sealBytes, at each end of what was read, tell an append from a rewrite.
	sealBytes = 4 << 10
	// namedBadLines of a file are remembered. All are counted.
	namedBadLines = 20
	// A file that shows no client within this many lines is not a log.
	sniffLines = 200
	// maxBesideBytes bounds the small files that parsers read beside a log.
	maxBesideBytes = 1 << 20
)

// progress is what a cursor remembers of a file.
type progress struct {
	Client        string
	Offset, Lines int64
	Seal          uint64
	BadLines      int64
	Named         []Problem
	Parser        json.RawMessage
}

// reader reads one file after another with the same buffers.
type reader struct {
	lines   lineReader
	scanner jsonscan.Scanner
	send    func(chunk)

	log    log
	file   *os.File
	at     progress
	parser source.Parser
	sent   int64
}

// read sends on what a file holds beyond the saved progress, if there is any.
func (r *reader) read(ctx context.Context, l log, saved []byte) (err error) {
	if r.file, err = os.Open(l.path); err != nil {
		return err
	}
	defer func() { _ = r.file.Close() }() // it was only read
	r.log, r.parser, r.sent = l, nil, 0

	if !r.resume(saved) {
		r.at = progress{Client: l.Client}
		if l.Client == "" {
			if r.at.Client, err = r.sniff(); err != nil {
				return err
			}
		}
		r.parser = r.newParser()
	}
	closeStream, err := r.startAt(r.at.Offset)
	if err != nil {
		return err
	}
	defer closeStream()

	for size, lines := int64(0), 0; ; lines++ {
		if size >= chunkBytes || lines >= chunkLines {
			if err := cmp.Or(ctx.Err(), r.flush(false)); err != nil {
				return err
			}
			size, lines = 0, 0
		}
		line, err := r.lines.next()
		if err != nil {
			// What came before a fault counts, and the fault is met again next time.
			if errors.Is(err, io.EOF) {
				return r.flush(true)
			}
			return cmp.Or(r.flush(false), err)
		}
		r.parse(line)
		size += line.size
	}
}

// resume goes on from the saved progress if the file has only been added to.
func (r *reader) resume(saved []byte) bool {
	r.at = progress{}
	if saved == nil || !r.seekable() || json.Unmarshal(saved, &r.at) != nil || parsers[r.at.Client] == nil {
		return false
	}
	r.parser = r.newParser()
	return r.at.Offset <= r.log.size && r.at.Seal == r.seal() && json.Unmarshal(r.at.Parser, r.parser) == nil
}

func (r *reader) seekable() bool {
	return plainName(r.log.path) == filepath.Base(r.log.path) && !isDocument(r.log.path)
}

// seal hashes both ends of what has been read. A short read gives another hash.
func (r *reader) seal() uint64 {
	var ends [2 * sealBytes]byte
	size := min(r.at.Offset, sealBytes)
	head, _ := r.file.ReadAt(ends[:size], 0)
	tail, _ := r.file.ReadAt(ends[head:][:size], r.at.Offset-size)
	return xxh3.Hash(ends[:head+tail])
}

func (r *reader) newParser() source.Parser {
	dir := filepath.Dir(r.log.path)
	return parsers[r.at.Client](source.File{Path: filepath.ToSlash(r.log.path), Beside: func(name string) []byte {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxBesideBytes {
			return nil
		}
		content, _ := os.ReadFile(path) // such a file adds names, never money
		return content
	}})
}

// startAt points the line reader into the file, through its decompressor.
func (r *reader) startAt(offset int64) (closeStream func(), err error) {
	if _, err = r.file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	in, err := decompress(r.log.path, r.file)
	if err != nil {
		return nil, err
	}
	r.lines.reset(in, isDocument(r.log.path))
	return func() { _ = in.Close() }, nil // its faults come from Read
}

func (r *reader) sniff() (client string, err error) {
	closeStream, err := r.startAt(0)
	if err != nil {
		return "", err
	}
	defer closeStream()
	for range sniffLines {
		line, err := r.lines.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if client := clientOf(bytes.TrimPrefix(line.text, byteOrderMark)); client != "" {
			return client, nil
		}
	}
	return "", errForeign
}

var byteOrderMark = []byte("\uFEFF")

func (r *reader) parse(line rawLine) {
	// A last line that is not whole yet is left for the next time.
	unfinished := !line.ended && r.seekable()
	s := &r.scanner
	text := bytes.TrimPrefix(line.text, byteOrderMark)
	if unfinished {
		s.Reset(text)
		if line.text == nil || !wholeValues(s) {
			return
		}
	}

	var err error
	if line.text == nil {
		err = fmt.Errorf("longer than the limit of %d MiB", MaxLineBytes>>20)
	}
	// There are several records in a line where lines end in a bare return.
	for s.Reset(text); s.More(); {
		if s.Peek() != jsonscan.Object {
			err = errors.New("not a JSON object")
			break
		}
		err = cmp.Or(err, r.parser.Record(s))
	}
	if err != nil {
		r.at.BadLines++
		if len(r.at.Named) < namedBadLines {
			r.at.Named = append(r.at.Named, Problem{Line: r.at.Lines + 1, Reason: err.Error()})
		}
	}
	r.at.Offset += line.size
	if line.ended {
		r.at.Lines++
	}
}

func wholeValues(s *jsonscan.Scanner) bool {
	for s.More() {
		s.Skip()
	}
	return s.Err() == nil
}

func (r *reader) flush(done bool) (err error) {
	c := chunk{batch: r.parser.Flush(), cursor: meter.Cursor{Path: r.log.path, Version: parserVersion, BadLines: r.at.BadLines}}
	for i := range c.batch.Runs {
		c.batch.Runs[i].Labels[spend.User] = r.log.User
	}
	position := r.log.size
	if done {
		c.cursor.Size = r.log.size
		c.cursor.ModifiedNanos = r.log.modifiedNanos
	} else if position, err = r.file.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	c.bytes, r.sent = position-r.sent, position

	r.at.Seal = r.seal()
	if r.at.Parser, err = json.Marshal(r.parser); err != nil {
		return err
	}
	if c.cursor.Progress, err = json.Marshal(r.at); err != nil {
		return err
	}
	r.send(c)
	return nil
}

package table

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
)

// maxNesting is deep enough for response.usage.prompt_tokens_details.cached_tokens.
const maxNesting = 3

var errNotObject = errors.New("not one whole JSON object")

// objects reads a row from each JSON object. A nested value's column is named
// by its path, as in usage.input_tokens.
type objects struct {
	// split returns the next object's text and line. The text is valid until split is called again.
	split   func() (object []byte, line int64, err error)
	columns *columns
	scanner jsonscan.Scanner

	// A provider's API returns totals in buckets of time. Each of a bucket's results
	// becomes a row, which starts as a copy of the bucket's cells.
	bucket  row
	results [][]byte
}

func newObjects(in *textReader, d dialect, cs *columns) *objects {
	if d.documents {
		return &objects{split: (&documents{in: in, line: 1}).next, columns: cs}
	}
	return &objects{split: (&lines{in: in}).next, columns: cs}
}

func (j *objects) next(r *row) error {
	if len(j.results) == 0 {
		object, line, err := j.split()
		if err != nil {
			return err
		}
		r.reset(line)
		j.read(r, object)
		r.totals = saysTotal(r.cells[callID]) || saysTotal(r.cells[runID])
		isBucket := j.results != nil && r.err == nil && !r.hasAmounts()
		if !isBucket {
			j.results = nil
			return nil
		}
		j.bucket.copy(r)
	}
	r.copy(&j.bucket)
	rest := j.results[1:]
	j.read(r, j.results[0])
	j.results = rest
	return nil
}

func (j *objects) read(r *row, object []byte) {
	j.results = nil
	s := &j.scanner
	s.Reset(object)
	j.object(s, r, "")
	if s.Err() != nil || s.More() {
		r.err = errNotObject
	}
}

func (j *objects) object(s *jsonscan.Scanner, r *row, path string) {
	for o := s.Object(); o.Next(); {
		j.value(s, r, path+string(jsonscan.Unescape(o.Key)))
	}
}

func (j *objects) value(s *jsonscan.Scanner, r *row, name string) {
	c := j.columns.named(name)
	switch kind := s.Peek(); {
	case kind == jsonscan.Object && name == syncformat.DetailColumn:
		r.put(c, string(s.Raw()))
	case kind == jsonscan.Object && c.flattened:
		j.object(s, r, name+".")
	case kind == jsonscan.Array && name == "results":
		for results := s.Array(); results.Next(); {
			j.results = append(j.results, s.Raw())
		}
	case kind == jsonscan.Array && c.holdsFields: // the events of a streamed answer
		for events := s.Array(); events.Next(); {
			j.value(s, r, name)
		}
	case kind == jsonscan.Object || kind == jsonscan.Array:
		c.filled = true
		s.Skip()
	case kind == jsonscan.String:
		j.cell(r, c, s.Text())
	default:
		if literal := string(s.Raw()); literal != "null" {
			r.put(c, literal)
		}
	}
}

// cell puts a column's text in the row. The text may itself be a JSON object that the format reads.
func (j *objects) cell(r *row, c *column, text string) {
	switch {
	case !strings.HasPrefix(text, "{"):
		r.put(c, text)
	case c.holdsFields:
		j.object(jsonscan.New([]byte(text)), r, c.name+".")
	case strings.TrimPrefix(c.name, "@") == "message" && strings.Contains(text, `"ModelInvocationLog"`):
		// CloudWatch wraps each of Bedrock's records in an event.
		s := jsonscan.New([]byte(text))
		j.object(s, r, "")
		if s.Err() != nil {
			r.err = errNotObject
		}
	default:
		r.put(c, text)
	}
}

// lines splits JSON Lines.
type lines struct {
	in   *textReader
	line int64
}

func (l *lines) next() ([]byte, int64, error) {
	for {
		line, err := l.in.ReadBytes('\n')
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return nil, l.line, err
		}
		l.line++
		line = bytes.Trim(line, " \t\r\n\ufeff")
		if len(line) == 0 || strings.IndexByte("#/`", line[0]) >= 0 {
			continue // empty, a comment or a code fence
		}
		// CloudWatch's export to S3 puts a timestamp before each object.
		if start := bytes.Index(line, []byte("Z {")); start > 0 && isDigits(string(line[:1])) {
			line = line[start+2:]
		}
		return line, l.line, nil
	}
}

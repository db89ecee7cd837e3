package jsonlog

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

// slowReader gives a few bytes at a time.
type slowReader struct {
	io.Reader
	most int
}

func (r slowReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), r.most)]) }

func FuzzLines(f *testing.F) {
	f.Add([]byte("{\"type\":\"assistant\",\"message\":{}}\r\n\n{\"projectHash\":\"cut"), uint8(3), uint8(5))
	f.Fuzz(func(t *testing.T, file []byte, most, room uint8) {
		// A small buffer has to move and grow as the real one does.
		r := lineReader{in: slowReader{bytes.NewReader(file), int(most) + 1}, buffer: make([]byte, int(room)+1)}
		for want := range bytes.Lines(file) {
			text, ended := bytes.CutSuffix(want, []byte("\n"))
			got, err := r.next()
			if err != nil || !bytes.Equal(got.text, text) || got.size != int64(len(want)) || got.ended != ended {
				t.Fatalf("got %+v, want %q: %v", got, want, err)
			}
			KeysOf(got.text) // it must not panic
		}
		if got, err := r.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the end came %+v: %v", got, err)
		}
	})
}

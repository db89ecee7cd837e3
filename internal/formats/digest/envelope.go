package digest

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// envelopeBytes is how far into either end of a result an envelope reaches.
const envelopeBytes = 160

// envelope is how a client wraps a result. Its marks are each followed by a
// value that differs on every run, and are in the order in which they are
// written. All is escaped as in a JSON string.
type envelope struct {
	opens            string
	opening, closing []string // the marks at either end
}

var envelopes = []envelope{
	// Codex
	{opens: "Chunk ID:", opening: []string{"Chunk ID:", "Wall time", "with session ID"}},
	{opens: "Exit code:", opening: []string{"Wall time"}},
	{opens: "Wall time", opening: []string{"Wall time", "with session ID"}},
	{opens: "Script ", opening: []string{"with cell ID", "Wall time"}},
	{opens: `{\"`, opening: []string{`\"chunk_id\":`, `\"wall_time_seconds\":`, `\"session_id\":`}, closing: []string{`\"duration_seconds\":`}},
	// Gemini CLI
	{opens: "<untrusted_context>", closing: []string{"Process Group PGID:"}},
	{opens: "Output:", closing: []string{"Process Group PGID:"}},
	{opens: "Command:", closing: []string{"Process Group PGID:"}},
}

func withoutEnvelope(text []byte) spend.Hash {
	var hash uint64
	cut := func(mark string, from, to int) {
		if i := bytes.Index(text[from:to], []byte(mark)); i >= 0 {
			hash = chain(hash, xxh3.Hash(text[:from+i]))
			text = afterValue(text[from+i+len(mark):])
		}
	}
	for i := range envelopes {
		if e := &envelopes[i]; bytes.HasPrefix(text, []byte(e.opens)) {
			for _, mark := range e.opening {
				cut(mark, 0, min(envelopeBytes, len(text)))
			}
			for _, mark := range e.closing {
				cut(mark, max(len(text)-envelopeBytes, 0), len(text))
			}
			break
		}
	}
	return spend.Hash(chain(hash, xxh3.Hash(text)))
}

// afterValue drops all up to the end of the line or of the JSON member.
func afterValue(text []byte) []byte {
	for i, c := range text {
		if c == ',' || c == '}' || c == 'n' && i > 0 && text[i-1] == '\\' {
			return text[i:]
		}
	}
	return nil
}

// Failed reports whether the envelope around a result, as raw JSON, gives an
// exit code other than zero. Codex and Gemini CLI say so nowhere else.
func Failed(raw []byte) bool {
	for _, end := range [...][]byte{raw[:min(2*envelopeBytes, len(raw))], raw[max(len(raw)-envelopeBytes, 0):]} {
		// One search serves all the marks, which share a letter that is rare.
		for i := bytes.IndexByte(end, 'x'); i >= 0; i = bytes.IndexByte(end, 'x') {
			end = end[i+1:]
			for _, mark := range [...]string{"ited with code ", "it code: ", "it Code: ", `it_code\":`} {
				if code, found := bytes.CutPrefix(end, []byte(mark)); found && len(code) > 0 {
					return code[0] == '-' || code[0] >= '1' && code[0] <= '9'
				}
			}
		}
	}
	return false
}

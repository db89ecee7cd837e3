package digest

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// envelopeBytes is how much of each end of a result is searched for an envelope's labels.
const envelopeBytes = 160

// envelope is the text that a client wraps around a tool's result. Each label is
// followed by a value that differs on every run, such as the wall time. Labels
// are listed in the order in which they appear, and are JSON-escaped.
type envelope struct {
	prefix     string   // how a result with this envelope begins
	head, tail []string // the labels near the start, and near the end
}

var envelopes = []envelope{
	// Codex
	{prefix: "Chunk ID:", head: []string{"Chunk ID:", "Wall time", "with session ID"}},
	{prefix: "Exit code:", head: []string{"Wall time"}},
	{prefix: "Wall time", head: []string{"Wall time", "with session ID"}},
	{prefix: "Script ", head: []string{"with cell ID", "Wall time"}},
	{
		prefix: `{\"`,
		head:   []string{`\"chunk_id\":`, `\"wall_time_seconds\":`, `\"session_id\":`},
		tail:   []string{`\"duration_seconds\":`},
	},
	// Gemini CLI
	{prefix: "<untrusted_context>", tail: []string{"Process Group PGID:"}},
	{prefix: "Output:", tail: []string{"Process Group PGID:"}},
	{prefix: "Command:", tail: []string{"Process Group PGID:"}},
}

// withoutEnvelope hashes a result, skipping the values of its envelope.
func withoutEnvelope(text []byte) spend.Hash {
	var hash uint64
	cut := func(label string, from, to int) {
		if i := bytes.Index(text[from:to], []byte(label)); i >= 0 {
			hash = chain(hash, xxh3.Hash(text[:from+i]))
			text = skipValue(text[from+i+len(label):])
		}
	}
	for i := range envelopes {
		if e := &envelopes[i]; bytes.HasPrefix(text, []byte(e.prefix)) {
			for _, label := range e.head {
				cut(label, 0, min(envelopeBytes, len(text)))
			}
			for _, label := range e.tail {
				cut(label, max(len(text)-envelopeBytes, 0), len(text))
			}
			break
		}
	}
	return spend.Hash(chain(hash, xxh3.Hash(text)))
}

// skipValue skips to the end of the line or of the JSON member.
func skipValue(text []byte) []byte {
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
		// All the labels contain the rare letter x, so one search finds any of them.
		for i := bytes.IndexByte(end, 'x'); i >= 0; i = bytes.IndexByte(end, 'x') {
			end = end[i+1:]
			for _, label := range [...]string{"ited with code ", "it code: ", "it Code: ", `it_code\":`} {
				if code, found := bytes.CutPrefix(end, []byte(label)); found && len(code) > 0 {
					return code[0] == '-' || code[0] >= '1' && code[0] <= '9'
				}
			}
		}
	}
	return false
}

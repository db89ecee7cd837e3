// Package jsonscan walks JSON once, from left to right, without allocating.
//
// Logs are mostly long strings that gasto only measures and hashes, a few
// levels down in objects whose keys come in any order. Decoders copy and check
// those strings, and path readers pass over them once for each level; either
// costs more than the rest of an import. This scanner checks the structure in
// full but returns strings as slices of the input, still escaped.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// MaxDepth is the deepest nesting that is read, the same as in encoding/json.
const MaxDepth = 10_000

// Kind is the type of a value, named by its first byte.
type Kind byte

// The kinds that callers tell apart.
const (
	Object Kind = '{'
	Array  Kind = '['
	String Kind = '"'
	Null   Kind = 'n'
	End    Kind = 0
)

// Scanner reads values from a slice. The first error sticks, and from then on
// every read gives a zero value, so callers check Err once, at the end.
//
// A read of the wrong type skips the value and returns zero, as formats reuse
// keys for other things. Int fails instead, because counts turn into money.
type Scanner struct {
	data  []byte
	pos   int
	depth int
	err   error
}

// New returns a scanner at the start of data.
func New(data []byte) *Scanner { return &Scanner{data: data} }

// Reset starts again on other data.
func (s *Scanner) Reset(data []byte) { *s = Scanner{data: data} }

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// More reports whether anything but white space is left.
func (s *Scanner) More() bool {
	s.Peek()
	return s.pos < len(s.data)
}

// Fail stops the scanner with err, unless it has stopped already.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.data)
}

func (s *Scanner) malformed() {
	if s.pos >= len(s.data) {
		s.Fail(fmt.Errorf("the JSON is cut short after %d bytes", len(s.data)))
	} else {
		s.Fail(fmt.Errorf("not valid JSON at byte %d", s.pos+1))
	}
}

// Peek returns the kind of the next value.
func (s *Scanner) Peek() Kind {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return Kind(c)
		}
	}
	return End
}

// Members iterates over an object or an array. A value that the loop's body
// does not read is skipped. The loop must run to its end.
type Members struct {
	// Key is the current key of an object, still escaped.
	Key []byte

	s       *Scanner
	closer  Kind // the closing bracket, or End after the last member
	valueAt int  // the position of the current value, or zero before the first
}

// Object starts iterating over the members of an object.
func (s *Scanner) Object() Members { return Members{s: s, closer: s.enter(Object)} }

// Array starts iterating over the elements of an array.
func (s *Scanner) Array() Members { return Members{s: s, closer: s.enter(Array)} }

func (s *Scanner) enter(kind Kind) (closer Kind) {
	if s.Peek() != kind {
		s.Skip()
		return End
	}
	s.depth++
	if s.depth > MaxDepth {
		s.Fail(fmt.Errorf("the JSON is nested deeper than the limit of %d", MaxDepth))
		return End
	}
	s.pos++
	return kind + 2 // in ASCII, } and ] stand two after { and [
}

// Next moves to the next member, and reports whether there is one.
func (m *Members) Next() bool {
	s := m.s
	if m.closer == End {
		return false
	}
	if s.pos == m.valueAt {
		s.Skip()
	}
	// Fast path: nearly every member has no space around it and a short key without escapes.
	if rest := s.data[s.pos:]; len(rest) >= 2+shortBytes+2 && m.closer == '}' {
		comma := min(m.valueAt, 1)
		if (comma == 0 || rest[0] == ',') && rest[comma] == '"' {
			key := rest[comma+1:]
			if n := plainLength(key); n < shortBytes && key[n] == '"' && key[n+1] == ':' && key[n+2] > ' ' {
				s.pos += comma + n + 3
				m.Key = key[:n]
				m.valueAt = s.pos
				return true
			}
		}
	}
	return m.nextSlow()
}

func (m *Members) nextSlow() bool {
	s := m.s
	switch next := s.Peek(); {
	case next == m.closer:
		s.pos++
		s.depth--
		m.closer = End
		return false
	case m.valueAt == 0:
	case next == ',':
		s.pos++
	default:
		s.malformed()
		return false
	}
	if m.closer == '}' {
		if s.Peek() != String {
			s.malformed()
			return false
		}
		m.Key = s.quoted()
		if s.Peek() != ':' {
			s.malformed()
			return false
		}
		s.pos++
	}
	s.Peek()
	m.valueAt = s.pos
	return true
}

// Find moves to the member with this key. Like Next, it is called until it
// reports false.
func (m *Members) Find(key string) bool {
	for m.Next() {
		if string(m.Key) == key {
			return true
		}
	}
	return false
}

// Skip skips the next value.
func (s *Scanner) Skip() {
	switch kind := s.Peek(); kind {
	case String:
		s.quoted()
	case Object, Array:
		m := Members{s: s, closer: s.enter(kind)}
		for m.Next() {
			s.Skip()
		}
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	case Null:
		s.literal("null")
	default:
		s.number()
	}
}

// Raw returns the JSON text of the next value.
func (s *Scanner) Raw() []byte { return s.Span(s.Skip) }

// SkipObject skips the next value if it equals known, an object that was read
// before, and reports whether it did.
func (s *Scanner) SkipObject(known []byte) bool {
	same := s.Peek() == Object && len(known) > 0 && bytes.HasPrefix(s.data[s.pos:], known)
	if same {
		s.pos += len(known)
	}
	return same
}

// Span calls read, and returns the part of the input that it read.
func (s *Scanner) Span(read func()) []byte {
	s.Peek()
	start := s.pos
	read()
	return s.data[start:s.pos]
}

// Escaped returns the bytes between a string's quotes, without unescaping them.
func (s *Scanner) Escaped() []byte {
	if s.Peek() != String {
		s.Skip()
		return nil
	}
	return s.quoted()
}

// Text returns a string's value.
func (s *Scanner) Text() string { return string(Unescape(s.Escaped())) }

// Bool reports whether the next value is true.
func (s *Scanner) Bool() bool {
	isTrue := s.Peek() == 't'
	s.Skip()
	return isTrue
}

// Int returns a whole number, or zero for null. Anything else is an error.
func (s *Scanner) Int() int64 {
	if s.Peek() == Null {
		s.Skip()
		return 0
	}
	start := s.pos
	if n, size := plainInteger(s.data[start:]); size > 0 {
		s.pos += size
		return n
	}
	f, err := strconv.ParseFloat(string(s.Raw()), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		s.Fail(fmt.Errorf("the value at byte %d is not a whole number in range", start+1))
		return 0
	}
	return int64(f)
}

// plainInteger is the fast path for digits followed by a comma or a brace. Otherwise size is zero.
func plainInteger(text []byte) (n int64, size int) {
	for i, c := range text[:min(len(text), 16)] {
		if c-'0' > 9 {
			if (c == ',' || c == '}') && (i == 1 || text[0] != '0') {
				return n, i
			}
			break
		}
		n = n*10 + int64(c-'0')
	}
	return 0, 0
}

// shortBytes is the length up to which searching 64-bit words is faster than bytes.IndexByte.
const shortBytes = 32

// plainLength returns how many of the first shortBytes bytes come before a
// quote or a backslash. It looks at eight at a time.
func plainLength(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	short := (*[shortBytes]byte)(text)
	for i := 0; i <= shortBytes-8; i += 8 {
		word := binary.LittleEndian.Uint64(short[i:])
		quotes := word ^ ones*'"'
		backslashes := word ^ ones*'\\'
		if zeros := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	return shortBytes
}

// quoted reads the string that starts at the current byte.
func (s *Scanner) quoted() []byte {
	rest := s.data[s.pos+1:]
	if len(rest) > shortBytes {
		if n := plainLength(rest); n < shortBytes && rest[n] == '"' {
			s.pos += n + 2
			return rest[:n]
		}
	}
	for end := 0; ; end++ {
		i := bytes.IndexByte(rest[end:], '"')
		if i < 0 {
			s.pos = len(s.data)
			s.malformed()
			return nil
		}
		end += i
		first := end
		for first > 0 && rest[first-1] == '\\' {
			first--
		}
		if (end-first)%2 == 0 {
			s.pos += end + 2
			return rest[:end]
		}
	}
}

func (s *Scanner) literal(word string) {
	if end := s.pos + len(word); end <= len(s.data) && string(s.data[s.pos:end]) == word {
		s.pos = end
	} else {
		s.malformed()
	}
}

func (s *Scanner) number() {
	s.accept('-')
	if !s.accept('0') {
		s.digits()
	}
	if s.accept('.') {
		s.digits()
	}
	if s.accept('e') || s.accept('E') {
		_ = s.accept('+') || s.accept('-')
		s.digits()
	}
}

func (s *Scanner) accept(c byte) bool {
	found := s.pos < len(s.data) && s.data[s.pos] == c
	if found {
		s.pos++
	}
	return found
}

func (s *Scanner) digits() {
	start := s.pos
	for s.pos < len(s.data) && s.data[s.pos]-'0' <= 9 {
		s.pos++
	}
	if s.pos == start {
		s.malformed()
	}
}

// Unescape returns the value of a string that Escaped returned. A string with an
// invalid escape is returned unchanged.
func Unescape(escaped []byte) []byte {
	if bytes.IndexByte(escaped, '\\') < 0 {
		return escaped
	}
	var text string
	if json.Unmarshal([]byte(`"`+string(escaped)+`"`), &text) != nil {
		return escaped
	}
	return []byte(text)
}

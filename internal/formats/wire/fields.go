package wire

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxFields is several times the number of settings that any provider accepts.
const maxFields = 128

// Fields iterates over an object whose members decide a price.
//
// Servers differ in which of two equal keys they use, and some ignore case and
// underscores. So two keys that any server could confuse are an error.
type Fields struct {
	// Key is the current key, unescaped.
	Key []byte

	s       *jsonscan.Scanner
	members jsonscan.Members
	seen    [maxFields]uint64
	count   int
}

// ReadFields starts iterating over the next value.
func ReadFields(s *jsonscan.Scanner) Fields { return Fields{s: s, members: s.Object()} }

// Next moves to the next member, and reports whether there is one.
func (f *Fields) Next() bool {
	if !f.members.Next() {
		return false
	}
	f.Key = jsonscan.Unescape(f.members.Key)
	folded, ascii := fold(f.Key)
	switch {
	case !ascii:
		f.s.Fail(fmt.Errorf("%.40q is not the name of a setting; remove it", f.Key))
	case slices.Contains(f.seen[:f.count], folded):
		f.s.Fail(fmt.Errorf("%.40q is given twice; give it once", f.Key))
	case f.count == maxFields:
		f.s.Fail(fmt.Errorf("there are more settings than the limit of %d", maxFields))
	default:
		f.seen[f.count] = folded
		f.count++
	}
	return f.s.Err() == nil
}

// fold hashes a key with FNV-1a, ignoring case and underscores.
func fold(key []byte) (hash uint64, ascii bool) {
	hash = 0xcbf29ce484222325
	for _, c := range key {
		if c >= utf8.RuneSelf {
			return 0, false
		}
		if c != '_' {
			hash = (hash ^ uint64(c|0x20)) * 0x100000001b3
		}
	}
	return hash, true
}

// ReadLimit reads a setting that limits a count. It returns zero, meaning no limit,
// for null or a negative number, which is how some servers spell that.
func ReadLimit(s *jsonscan.Scanner) int64 { return min(max(s.Int(), 0), spend.MaxCallCount) }

// ReadCount reads a count in a reply. An impossible count fails the scanner.
func ReadCount(s *jsonscan.Scanner) int64 {
	n := s.Int()
	if err := (spend.Usage{Input: n}).Check(spend.MaxCallCount); err != nil {
		s.Fail(err)
		return 0
	}
	return n
}

// ReadString reads and unescapes a short string, such as a type.
func ReadString(s *jsonscan.Scanner) []byte { return jsonscan.Unescape(s.Escaped()) }

// ReadName reads a string into name, unless the string is empty. It allocates only
// if the name changes, as every event of a stream may repeat it.
func ReadName(name *string, s *jsonscan.Scanner) {
	if escaped := s.Escaped(); len(escaped) > 0 && *name != string(escaped) {
		*name = spend.CleanName(string(jsonscan.Unescape(escaped)))
	}
}

// NonEmpty reads the next value, and reports whether it is not empty.
func NonEmpty(s *jsonscan.Scanner) bool { return !Empty(s.Raw()) }

// Empty reports whether a value is absent, null, "" or [].
func Empty(raw []byte) bool {
	return len(raw) == 0 || string(raw) == "null" || string(raw) == `""` || string(raw) == "[]"
}

// ReadLength reads an array, and returns the number of its elements.
func ReadLength(s *jsonscan.Scanner) (n int64) {
	for elements := s.Array(); elements.Next(); {
		n++
	}
	return n
}

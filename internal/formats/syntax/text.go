package syntax

import "strings"

// span is a range of bytes in a text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func (s span) replace(text, with string) string { return text[:s.start] + with + text[s.end:] }

func insert(text string, at int, more string) string { return text[:at] + more + text[at:] }

// newline returns the line break that a text uses.
func newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func lineNumber(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns where the line that holds an offset ends, before its line break.
func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}

// skip returns the first offset, from at onwards, whose character is not in a set.
func skip(text string, at int, set string) int {
	return len(text) - len(strings.TrimLeft(text[at:], set))
}

// indentAt returns the indentation of the line that holds an offset.
func indentAt(text string, at int) string {
	start := lineStart(text, at)
	return text[start:skip(text[:at], start, " \t")]
}

// Blank reports whether a text has nothing but white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// cut removes a span from a text. It removes the span's lines too if nothing else is on them.
func cut(text string, s span) string {
	lines := span{lineStart(text, s.start), lineEnd(text, s.end)}
	if !Blank(text[lines.start:s.start]) || !Blank(text[s.end:lines.end]) {
		return s.replace(text, "")
	}
	before := text[:lines.start]
	after := text[lines.end:]
	// One line break goes too. If the file mixes two kinds, it is the kind that gasto writes.
	nl := newline(text)
	if before == "" || !strings.HasSuffix(before, nl) && strings.HasPrefix(after, nl) {
		return before + strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n")
	}
	return strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r") + after
}

package settings

import (
	"fmt"
	"path/filepath"
	"strings"
)

// syntax edits one kind of file. Its methods take text that decodes.
type syntax interface {
	decode(text string) (map[string]any, error)
	// show writes a value on one line.
	show(value any) string

	// put sets a value, with the tables above it. It also returns what restore
	// needs to bring the old one back, which is empty if there was none.
	put(text string, key Key, value any) (edited, was string)
	restore(text string, key Key, was string) string

	// vacant reports whether a table or a list has yet to be written or filled,
	// and what tidy needs to make it so again once it is empty.
	vacant(text string, key Key) (was string, vacant bool)
	tidy(text string, key Key, was string) (edited string, done bool)
}

func syntaxOf(path string) syntax {
	switch filepath.Ext(path) {
	case ".toml":
		return tomlSyntax{}
	case ".env":
		return dotenvSyntax{}
	}
	return jsonSyntax{}
}

// syntaxError gives a place and never quotes it, since it may hold a secret.
type syntaxError struct {
	line   int
	format string
}

func (e syntaxError) Error() string { return fmt.Sprintf("line %d is not valid %s", e.line, e.format) }

// span is a range of a text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func (s span) replace(text, with string) string { return text[:s.start] + with + text[s.end:] }

func insert(text string, at int, more string) string { return text[:at] + more + text[at:] }

func newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns where the line that holds an offset ends, before its line break.
func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}

// indentAt returns the indentation of the line that holds an offset.
func indentAt(text string, at int) string {
	line := text[lineStart(text, at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// cut takes a span out of a text, and its lines too if nothing else is on them.
func cut(text string, s span) string {
	lines := span{lineStart(text, s.start), lineEnd(text, s.end)}
	if !blank(text[lines.start:s.start]) || !blank(text[s.end:lines.end]) {
		return s.replace(text, "")
	}
	before, after := text[:lines.start], text[lines.end:]
	// Where a file mixes its line breaks, the one that gasto wrote is of the usual kind.
	if nl := newline(text); before == "" || !strings.HasSuffix(before, nl) && strings.HasPrefix(after, nl) {
		return before + strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n")
	}
	return strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r") + after
}

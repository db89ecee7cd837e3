package settings

import (
	"regexp"
	"strings"
)

// dotenvSyntax is a file of variables, as Gemini CLI reads one. It has no tables.
type dotenvSyntax struct{}

// assignment is a variable's line, with the place of its value.
type assignment struct {
	name        string
	line, value span
}

func assignments(text string) (all []assignment) {
	pattern := regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*('[^']*'|"(?:\\"|[^"])*"|` + "`[^`]*`" + `|[^#\r\n]*[^#\s]|)`)
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		all = append(all, assignment{text[m[2]:m[3]], span{m[0], m[1]}, span{m[4], m[5]}})
	}
	return all
}

// lastAssignment returns the one that holds.
func lastAssignment(text string, key Key) (last assignment, found bool) {
	for _, a := range assignments(text) {
		if a.name == key.String() {
			last, found = a, true
		}
	}
	return last, found
}

func (dotenvSyntax) decode(text string) (map[string]any, error) {
	values := map[string]any{}
	for _, a := range assignments(text) {
		value := a.value.of(text)
		if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsAny(value[:1], "'\"`") {
			value = value[1 : n-1]
		}
		values[a.name] = value
	}
	return values, nil
}

func (dotenvSyntax) show(value any) string {
	text, _ := value.(string)
	if strings.Contains(text, `"`) {
		return "'" + text + "'"
	}
	return `"` + text + `"`
}

// put gives the whole of the old line to restore, since its value may be empty.
func (s dotenvSyntax) put(text string, key Key, value any) (edited, was string) {
	if a, ok := lastAssignment(text, key); ok {
		return a.value.replace(text, s.show(value)), a.line.of(text)
	}
	line := key.String() + "=" + s.show(value)
	if text == "" || strings.HasSuffix(text, "\n") {
		return text + line + newline(text), ""
	}
	if strings.HasSuffix(text, "\r") { // which a bare \n would join, and the undo then take
		return text + "\r\n" + line, ""
	}
	return text + newline(text) + line, ""
}

func (dotenvSyntax) restore(text string, key Key, was string) string {
	a, ok := lastAssignment(text, key)
	switch {
	case !ok:
		return text
	case was != "":
		return a.line.replace(text, was)
	}
	return cut(text, a.line)
}

func (dotenvSyntax) vacant(string, Key) (was string, vacant bool) { return "", false }

func (dotenvSyntax) tidy(text string, _ Key, _ string) (edited string, done bool) { return text, true }

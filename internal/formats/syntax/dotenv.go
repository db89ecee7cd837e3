package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// Dotenv is the Editor for a .env file of variables. Such a file has no tables.
type Dotenv struct{}

// assignment is a variable's line, with the position of its value.
type assignment struct {
	name        string
	line, value span
}

func assignments(text string) (all []assignment) {
	const (
		name   = `(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*`
		quoted = `'[^']*'|"(?:\\"|[^"])*"|` + "`[^`]*`"
		bare   = `[^#\r\n]*[^#\s]|`
	)
	pattern := regexp.MustCompile(name + "(" + quoted + "|" + bare + ")")
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		all = append(all, assignment{text[m[2]:m[3]], span{m[0], m[1]}, span{m[4], m[5]}})
	}
	return all
}

// lastAssignment returns the assignment that takes effect.
func lastAssignment(text string, key Key) (assignment, bool) {
	for _, a := range slices.Backward(assignments(text)) {
		if a.name == key.String() {
			return a, true
		}
	}
	return assignment{}, false
}

// Decode implements Editor.
func (Dotenv) Decode(text string) (map[string]any, error) {
	values := map[string]any{}
	for _, a := range assignments(text) {
		value := a.value.of(text)
		last := len(value) - 1
		if last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], "'\"`") {
			value = value[1:last]
		}
		values[a.name] = value
	}
	return values, nil
}

// Format implements Editor.
func (Dotenv) Format(value any) string {
	text, _ := value.(string)
	if strings.Contains(text, `"`) {
		return "'" + text + "'"
	}
	return `"` + text + `"`
}

// Put implements Editor. It returns the whole old line for Restore, since the old value may be empty.
func (d Dotenv) Put(text string, key Key, value any) (edited, was string) {
	if a, ok := lastAssignment(text, key); ok {
		return a.value.replace(text, d.Format(value)), a.line.of(text)
	}
	line := key.String() + "=" + d.Format(value)
	if text == "" || strings.HasSuffix(text, "\n") {
		return text + line + newline(text), ""
	}
	// A bare \n would form one line break with the user's \r, and Restore would remove both.
	if strings.HasSuffix(text, "\r") {
		return text + "\r\n" + line, ""
	}
	return text + newline(text) + line, ""
}

// Restore implements Editor.
func (Dotenv) Restore(text string, key Key, was string) string {
	a, ok := lastAssignment(text, key)
	switch {
	case !ok:
		return text
	case was != "":
		return a.line.replace(text, was)
	}
	return cut(text, a.line)
}

// IsEmpty implements Editor.
func (Dotenv) IsEmpty(string, Key) (was string, empty bool) { return "", false }

// RestoreEmpty implements Editor.
func (Dotenv) RestoreEmpty(text string, _ Key, _ string) (edited string, done bool) {
	return text, true
}

package syntax

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// JSON is the Editor for JSON. It allows comments, as some clients do.
type JSON struct{}

// Decode implements Editor.
func (JSON) Decode(text string) (values map[string]any, err error) {
	plain := uncomment(text)
	err = json.Unmarshal([]byte(plain), &values)
	if invalid, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := int(max(invalid.Offset-1, 0))
		valid := strings.TrimRight(plain[:at], " \t\r\n")
		if strings.HasSuffix(valid, ",") && strings.ContainsRune("}]", rune(plain[at])) {
			return nil, invalidLine(lineNumber(text, len(valid)), "JSON, which has no comma after a last entry")
		}
		return nil, invalidLine(lineNumber(text, at), "JSON")
	}
	if values == nil {
		return nil, errors.New("it is not a JSON object")
	}
	// The only other error is a number too large for a float64, and edits leave that as it is.
	return values, nil
}

// Format implements Editor.
func (JSON) Format(value any) string { return CompactJSON(value) }

// CompactJSON writes a value on one line.
func CompactJSON(value any) string { return layout{}.write(value) }

// IndentedJSON writes a value with an indentation of two spaces.
func IndentedJSON(value any) string { return layout{newline: "\n", step: "  "}.write(value) }

// layout is how a value is spread over lines. The zero layout writes one line.
type layout struct{ newline, indent, step string }

func (l layout) oneLine() bool { return l.newline == "" }

func (l layout) write(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if !l.oneLine() {
		encoder.SetIndent(l.indent, l.step)
	}
	_ = encoder.Encode(value) // the value was decoded from a file or made of strings, so it encodes
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", l.newline)
}

// layoutIn returns the layout of a container's members.
func layoutIn(text string, c container) layout {
	root, _ := descend(text, nil)
	l := layout{newline: newline(text), step: "  "}
	if len(root.members) > 0 {
		l.step = cmp.Or(indentAt(text, root.members[0].start), l.step)
	}
	for _, around := range []container{root, c} {
		closer := around.end - 1
		if !around.isEmpty(text) && !Blank(text[lineStart(text, closer):closer]) {
			return layout{}
		}
	}
	l.indent = indentAt(text, c.start) + l.step
	if n := len(c.members); n > 0 {
		l.indent = indentAt(text, c.members[n-1].start)
	}
	return l
}

// Put implements Editor.
func (JSON) Put(text string, key Key, value any) (edited, was string) {
	c, missing := descend(text, key.Parent())
	missing = missing.Child(key.Name())
	l := layoutIn(text, c)
	if i := c.index(missing[0]); i >= 0 {
		old := c.members[i].value
		return old.replace(text, l.write(value)), old.of(text)
	}
	for _, name := range slices.Backward(missing[1:]) {
		value = map[string]any{name: value}
	}
	entry := l.write(value)
	if text[c.start] == '{' {
		separator := ": "
		if l.oneLine() {
			separator = ":"
		}
		entry = CompactJSON(missing[0]) + separator + entry
	}
	return appendMember(text, c, l, entry), ""
}

// appendMember adds an entry at the end of a container.
func appendMember(text string, c container, l layout, entry string) string {
	n := len(c.members)
	switch {
	case l.oneLine() && n == 0:
		return insert(text, c.start+1, entry)
	case l.oneLine():
		return insert(text, c.members[n-1].value.end, ","+entry)
	}
	line := l.newline + l.indent + entry
	// The entry goes after any comments, so that they stay beside what they describe.
	end := len(strings.TrimRight(text[:c.end-1], " \t\r\n"))
	if lineEnd(text, end) < c.end {
		end = lineEnd(text, end)
	} else if n == 0 { // the closing bracket moves to a line of its own
		return span{end, c.end - 1}.replace(text, line+l.newline+indentAt(text, c.start))
	}
	text = insert(text, end, line)
	if n == 0 {
		return text
	}
	return insert(text, c.members[n-1].value.end, ",")
}

// Restore implements Editor.
func (JSON) Restore(text string, key Key, was string) string {
	c, _ := descend(text, key.Parent())
	i := c.index(key.Name())
	m := c.members[i]
	if was != "" {
		return m.value.replace(text, was)
	}
	commaAfter := func(m member) span {
		at := m.value.end + strings.IndexByte(uncomment(text)[m.value.end:], ',')
		return span{at, at + 1}
	}
	whole := span{m.start, m.value.end}
	switch {
	case i < len(c.members)-1:
		text = commaAfter(m).replace(text, "")
		if strings.HasSuffix(text[:m.start], "{") && strings.HasPrefix(text[whole.end:], ` "`) {
			whole.end++ // the space that followed its comma
		}
		return cut(text, whole)
	case i > 0:
		comma := commaAfter(c.members[i-1])
		if text[comma.start:m.start] == ", " {
			whole.start--
		}
		return comma.replace(cut(text, whole), "")
	}
	return cut(text, whole)
}

// IsEmpty implements Editor.
func (JSON) IsEmpty(text string, key Key) (was string, empty bool) {
	c, missing := descend(text, key)
	if len(missing) > 0 {
		return "", true
	}
	return c.of(text), c.isEmpty(text)
}

// RestoreEmpty implements Editor.
func (j JSON) RestoreEmpty(text string, key Key, was string) (edited string, done bool) {
	c, missing := descend(text, key)
	switch {
	case len(missing) > 0:
		return text, true
	case !c.isEmpty(text):
		return text, false
	case was != "":
		return c.replace(text, was), true
	}
	return j.Restore(text, key, ""), true
}

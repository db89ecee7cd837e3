package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// jsonSyntax is JSON with the comments that Gemini CLI allows.
type jsonSyntax struct{}

func (jsonSyntax) decode(text string) (values map[string]any, err error) {
	plain := uncomment(text)
	err = json.Unmarshal([]byte(plain), &values)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := int(max(syntax.Offset-1, 0))
		format := "JSON"
		if good := strings.TrimRight(plain[:at], " \t\r\n"); strings.HasSuffix(good, ",") && strings.ContainsRune("}]", rune(plain[at])) {
			at = len(good)
			format = "JSON, which has no comma after a last entry"
		}
		return nil, syntaxError{1 + strings.Count(text[:at], "\n"), format}
	}
	if values == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return values, nil // all else that can fail is a number too large to hold, which stays as it is
}

func (jsonSyntax) show(value any) string { return compactJSON(value) }

func compactJSON(value any) string { return layout{}.write(value) }

// uncomment turns comments into spaces, so that every offset stays true.
func uncomment(text string) string {
	plain := []byte(text)
	for i := 0; i < len(text); i++ {
		end := i
		switch {
		case text[i] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(text[i:], "//"):
			end = lineEnd(text, i)
		case strings.HasPrefix(text[i:], "/*"):
			length := strings.Index(text[i+2:], "*/")
			if length < 0 {
				return string(plain)
			}
			end = i + length + len("/**/")
		}
		if end > i {
			copy(plain[i:end], strings.Repeat(" ", end-i))
			i = end - 1
		}
	}
	return string(plain)
}

// member is one of an object's members, or of a list's with its index for a name.
type member struct {
	name  string
	start int
	value span
}

// container is an object or a list in a text.
type container struct {
	span
	members []member
}

func (c container) index(name string) int {
	for i, m := range slices.Backward(c.members) { // of two with one name, the last counts
		if m.name == name {
			return i
		}
	}
	return -1
}

// open lists the members of a value. The text is valid, so no read fails.
func open(plain string, at span) container {
	c := container{span: at}
	decoder := json.NewDecoder(strings.NewReader(at.of(plain)))
	offset := func() int { return at.start + int(decoder.InputOffset()) }
	opener, _ := decoder.Token()
	for decoder.More() {
		m := member{name: strconv.Itoa(len(c.members)), start: len(plain) - len(strings.TrimLeft(plain[offset():], ", \t\r\n"))}
		if opener == json.Delim('{') {
			name, _ := decoder.Token()
			m.name, _ = name.(string)
		}
		var value json.RawMessage
		_ = decoder.Decode(&value)
		m.value = span{offset() - len(value), offset()}
		c.members = append(c.members, m)
	}
	return c
}

// descend follows a key as far as the text has it, and returns what is left.
func descend(text string, key Key) (container, Key) {
	plain := uncomment(text)
	c := open(plain, span{strings.IndexByte(plain, '{'), strings.LastIndexByte(plain, '}') + 1})
	for ; len(key) > 0 && c.index(key[0]) >= 0; key = key[1:] {
		c = open(plain, c.members[c.index(key[0])].value)
	}
	return c, key
}

// layout is how a value is spread over lines. Without a newline, it is not.
type layout struct{ newline, indent, step string }

func (l layout) write(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if l.newline != "" {
		encoder.SetIndent(l.indent, l.step)
	}
	_ = encoder.Encode(value) // what was decoded, or is made of strings, encodes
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
		if closer := around.end - 1; !around.bare(text) && !blank(text[lineStart(text, closer):closer]) {
			return layout{}
		}
	}
	l.indent = indentAt(text, c.start) + l.step
	if n := len(c.members); n > 0 {
		l.indent = indentAt(text, c.members[n-1].start)
	}
	return l
}

func (jsonSyntax) put(text string, key Key, value any) (edited, was string) {
	c, missing := descend(text, key.parent())
	missing = missing.child(key[len(key)-1])
	l := layoutIn(text, c)
	if i := c.index(missing[0]); i >= 0 {
		return c.members[i].value.replace(text, l.write(value)), c.members[i].value.of(text)
	}
	for _, name := range slices.Backward(missing[1:]) {
		value = map[string]any{name: value}
	}
	entry := l.write(value)
	if text[c.start] == '{' {
		separator := ": "
		if l.newline == "" {
			separator = ":"
		}
		entry = compactJSON(missing[0]) + separator + entry
	}
	// The entry goes after any comments, so that they stay beside what they describe.
	end := len(strings.TrimRight(text[:c.end-1], " \t\r\n"))
	if lineEnd(text, end) < c.end && l.newline != "" {
		end = lineEnd(text, end)
	} else if len(c.members) == 0 && l.newline != "" {
		return span{end, c.end - 1}.replace(text, l.newline+l.indent+entry+l.newline+indentAt(text, c.start)), ""
	}
	if len(c.members) == 0 {
		if l.newline == "" {
			end = c.start + 1
		}
		return insert(text, end, l.newline+l.indent+entry), ""
	}
	last := c.members[len(c.members)-1].value.end
	if l.newline == "" {
		return insert(text, last, ","+entry), ""
	}
	return insert(insert(text, end, l.newline+l.indent+entry), last, ","), ""
}

func (jsonSyntax) restore(text string, key Key, was string) string {
	c, _ := descend(text, key.parent())
	i := c.index(key[len(key)-1])
	m := c.members[i]
	if was != "" {
		return m.value.replace(text, was)
	}
	comma := func(after member) int {
		return after.value.end + strings.IndexByte(uncomment(text)[after.value.end:], ',')
	}
	whole := span{m.start, m.value.end}
	switch {
	case i < len(c.members)-1:
		text = span{comma(m), comma(m) + 1}.replace(text, "")
		if strings.HasSuffix(text[:m.start], "{") && strings.HasPrefix(text[whole.end:], ` "`) {
			whole.end++ // the space that followed its comma
		}
		return cut(text, whole)
	case i > 0:
		at := comma(c.members[i-1])
		if text[at:m.start] == ", " {
			whole.start--
		}
		return span{at, at + 1}.replace(cut(text, whole), "")
	}
	return cut(text, whole)
}

func (jsonSyntax) vacant(text string, key Key) (was string, vacant bool) {
	c, missing := descend(text, key)
	if len(missing) > 0 {
		return "", true
	}
	return c.of(text), c.bare(text)
}

// bare reports whether a container has neither members nor comments.
func (c container) bare(text string) bool {
	return strings.ContainsRune("{[", rune(text[c.start])) && blank(text[c.start+1:c.end-1])
}

func (s jsonSyntax) tidy(text string, key Key, was string) (edited string, done bool) {
	switch c, missing := descend(text, key); {
	case len(missing) > 0:
		return text, true
	case !c.bare(text):
		return text, false
	case was != "":
		return c.replace(text, was), true
	}
	return s.restore(text, key, ""), true
}

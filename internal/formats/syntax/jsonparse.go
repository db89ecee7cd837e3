package syntax

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// uncomment replaces comments with spaces, so that every offset stays the same.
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

// member is an entry of a JSON object or list. In a list, its name is its index.
type member struct {
	name  string
	start int
	value span
}

// container is an object or a list in a JSON text.
type container struct {
	span
	members []member
}

// index returns the position of a member, or -1. If two have the same name, the last counts.
func (c container) index(name string) int {
	for i, m := range slices.Backward(c.members) {
		if m.name == name {
			return i
		}
	}
	return -1
}

// isEmpty reports whether a container has neither members nor comments.
func (c container) isEmpty(text string) bool {
	return strings.ContainsRune("{[", rune(text[c.start])) && Blank(text[c.start+1:c.end-1])
}

// parseContainer lists the members of a value. The text is valid and has no comments, so no read fails.
func parseContainer(plain string, at span) container {
	c := container{span: at}
	decoder := json.NewDecoder(strings.NewReader(at.of(plain)))
	offset := func() int { return at.start + int(decoder.InputOffset()) }
	opener, _ := decoder.Token()
	for decoder.More() {
		m := member{name: strconv.Itoa(len(c.members)), start: skip(plain, offset(), ", \t\r\n")}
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

// descend follows a key as far as the text has it. It returns the container that
// it reached, and the parts of the key that are missing.
func descend(text string, key Key) (c container, missing Key) {
	plain := uncomment(text)
	c = parseContainer(plain, span{strings.IndexByte(plain, '{'), strings.LastIndexByte(plain, '}') + 1})
	for ; len(key) > 0 && c.index(key[0]) >= 0; key = key[1:] {
		c = parseContainer(plain, c.members[c.index(key[0])].value)
	}
	return c, key
}

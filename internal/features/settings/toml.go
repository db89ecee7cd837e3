package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax is Codex's. A value that is spread over sections or dotted keys
// has no one place to come back to, so it is commented out where it stands.
type tomlSyntax struct{}

// commentedOut is what restore is told of such a value. No TOML value is "#".
const commentedOut = "#"

func marker(key Key) string { return fmt.Sprintf("# gasto replaced %s: ", key) }

func (tomlSyntax) decode(text string) (map[string]any, error) {
	values := map[string]any{}
	err := toml.Unmarshal([]byte(text), &values)
	if place, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := place.Position()
		return nil, syntaxError{line, "TOML"}
	}
	if err != nil {
		return nil, errors.New("it is not valid TOML")
	}
	return values, nil
}

func (s tomlSyntax) show(value any) string {
	table, ok := value.(map[string]any)
	if !ok {
		return compactJSON(value) // JSON's strings, integers and booleans are TOML's too
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		pairs = append(pairs, tomlKey(Key{name})+" = "+s.show(table[name]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

func tomlKey(key Key) string {
	names := slices.Clone(key)
	for i, name := range names {
		if name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			names[i] = compactJSON(name)
		}
	}
	return strings.Join(names, ".")
}

// expression is a section's header, or a key with its value.
type expression struct {
	span
	// key is the whole path, which begins with the section's.
	key, section Key
	// value is empty for a header.
	value span
}

func (e expression) isHeader() bool { return e.value == span{} }

func expressions(text string) (all []expression) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var section Key
	for parser.NextExpression() {
		node := parser.Expression()
		var names Key
		var last unstable.Range
		for keys := node.Key(); keys.Next(); {
			names = append(names, string(keys.Node().Data))
			last = keys.Node().Raw
		}
		keyEnd := int(last.Offset + last.Length)
		if node.Kind != unstable.KeyValue {
			section = names
			header := span{lineStart(text, keyEnd), keyEnd + strings.IndexByte(text[keyEnd:], ']') + 1}
			all = append(all, expression{span: header, key: names, section: names})
			continue
		}
		whole := span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
		value := span{len(text) - len(strings.TrimLeft(text[keyEnd:], " \t=")), whole.end}
		all = append(all, expression{whole, slices.Concat(section, names), section, value})
	}
	return all
}

func findExpression(text string, key Key, header bool) (expression, bool) {
	for _, e := range expressions(text) {
		if e.isHeader() == header && slices.Equal(e.key, key) {
			return e, true
		}
	}
	return expression{}, false
}

func (s tomlSyntax) put(text string, key Key, value any) (edited, was string) {
	if e, ok := findExpression(text, key, false); ok {
		return e.value.replace(text, s.show(value)), e.value.of(text)
	}
	for _, e := range slices.Backward(expressions(text)) {
		if e.key.within(key) {
			lines := span{lineStart(text, e.start), e.end}
			text = lines.replace(text, marker(key)+strings.ReplaceAll(lines.of(text), "\n", "\n"+marker(key)))
			was = commentedOut
		}
	}
	nl, table := newline(text), key.parent()
	for _, e := range slices.Backward(expressions(text)) {
		if table.within(e.section) && e.key.within(table) {
			line := indentAt(text, e.start) + tomlKey(key[len(e.section):]) + " = " + s.show(value)
			return insert(text, lineEnd(text, e.end), nl+line), was
		}
	}
	line := tomlKey(key[len(table):]) + " = " + s.show(value)
	if len(table) == 0 {
		return line + nl + text, was
	}
	section := "[" + tomlKey(table) + "]" + nl + line
	switch {
	case text == "":
		return section + nl, was
	case strings.HasSuffix(text, "\n"):
		return text + nl + section + nl, was
	}
	return text + nl + nl + section, was
}

func (tomlSyntax) restore(text string, key Key, was string) string {
	e, ok := findExpression(text, key, false)
	switch {
	case ok && was != "" && was != commentedOut:
		return e.value.replace(text, was)
	case ok:
		text = cut(text, e.span)
	default: // the client wrote the value out again, as sections
		for _, e := range slices.Backward(expressions(text)) {
			if e.key.within(key) {
				text = cut(text, e.span)
			}
		}
	}
	return strings.ReplaceAll(text, marker(key), "")
}

func (tomlSyntax) vacant(text string, key Key) (was string, vacant bool) {
	_, written := findExpression(text, key, true)
	return "", !written && len(key) > 0
}

func (tomlSyntax) tidy(text string, key Key, _ string) (edited string, done bool) {
	header, written := findExpression(text, key, true)
	if !written {
		return text, true
	}
	if slices.ContainsFunc(expressions(text), func(e expression) bool { return !e.isHeader() && slices.Equal(e.section, key) }) {
		return text, false
	}
	// The blank line that put set between two sections goes too.
	switch nl := newline(text); {
	case strings.HasSuffix(nl+text[:header.start], "\n"+nl):
		header.start -= len(nl)
	case header.start == 0 && strings.HasPrefix(text[header.end:], nl+nl):
		header.end += len(nl)
	}
	return cut(text, header.span), true
}

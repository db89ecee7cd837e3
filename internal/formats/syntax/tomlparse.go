package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// expression is a TOML section's header, or a key with its value.
// A header's span begins at the start of its line.
type expression struct {
	span
	kind unstable.Kind
	// key is the whole path, which begins with the section's.
	key, section Key
	// value is empty for a header.
	value span
}

func (e expression) isHeader() bool { return e.kind != unstable.KeyValue }

// firstName returns the first part of the key as it stands on the expression's line.
func (e expression) firstName() string {
	if e.isHeader() {
		return e.key[0]
	}
	return e.key[len(e.section)]
}

// expressions lists the expressions of a TOML text, in order.
func expressions(text string) (all []expression) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var section Key
	for parser.NextExpression() {
		node := parser.Expression()
		var names Key
		var keyEnd int
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			names = append(names, string(part.Data))
			keyEnd = int(part.Raw.Offset + part.Raw.Length)
		}
		e := expression{kind: node.Kind}
		if e.isHeader() {
			section = names
			e.key = names
			e.span = span{lineStart(text, keyEnd), skip(text, skip(text, keyEnd, " \t"), "]")}
		} else {
			e.key = slices.Concat(section, names)
			e.span = span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
			e.value = span{skip(text, keyEnd, " \t="), e.end}
		}
		e.section = section
		all = append(all, e)
	}
	return all
}

// LineOf returns the line of a TOML text that sets a key. If the key is missing,
// it is the line of the nearest table above the key, or else 1.
func LineOf(text string, key Key) int {
	line := 1
	matched := 0
	for _, e := range expressions(text) {
		for matched < len(key) && e.key.within(key[:matched+1]) {
			line = lineNumber(text, e.start)
			matched++
		}
	}
	return line
}

// CaseConflict is a name that a text writes in two ways that differ only in case.
type CaseConflict struct {
	Line          int
	Name, Earlier string
}

// FindCaseConflict looks at a TOML text's top-level names, and at the keys of each
// [[section]]. It skips the keys of a [section], which may be names that the user chose.
func FindCaseConflict(text string) (conflict CaseConflict, found bool) {
	// Both maps have the names seen so far, by their lower-case form.
	topLevel := map[string]string{}
	inSection := topLevel
	for _, e := range expressions(text) {
		seen := inSection
		switch e.kind {
		case unstable.ArrayTable:
			seen = topLevel
			inSection = map[string]string{}
		case unstable.Table:
			seen = topLevel
			inSection = nil
		}
		if seen == nil {
			continue
		}
		name := e.firstName()
		earlier := cmp.Or(seen[strings.ToLower(name)], name)
		if earlier != name {
			return CaseConflict{lineNumber(text, e.start), name, earlier}, true
		}
		seen[strings.ToLower(name)] = name
	}
	return conflict, false
}

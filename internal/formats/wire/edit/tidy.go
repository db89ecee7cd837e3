package edit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

const (
	// minCopyBytes is the shortest text whose return is no coincidence.
	minCopyBytes = 64
	// seeSystem takes the place of a text that was nothing but a copy, as none may be empty.
	seeSystem = "[see the system prompt]"
)

// tidy returns the changes that each message gets whatever its age. They are
// the same on every request, so the cache does not notice them.
func (h *history) tidy(rule *policy.Context) (changes []change) {
	system := h.system
	begun := false
	var copies []string
	for i := range h.messages {
		m := &h.messages[i]
		if !begun && m.role == standing && len(system) == 0 {
			system = m.texts
			continue
		}
		if !begun && rule.DropRepeatedSystem {
			copies = longTexts(system)
		}
		begun = true
		if m.role == assistant {
			continue
		}
		for _, raw := range m.texts {
			if rest, found := without(raw, copies); found && rest == "" && m.role == standing && len(m.texts) == 1 && i > 0 {
				changes = append(changes, h.removal(i))
			} else if found && rest == "" {
				changes = append(changes, change{raw, quote(seeSystem)})
			} else if found {
				changes = append(changes, change{raw, quote(rest)})
			}
		}
		for _, r := range m.results {
			if rule.CompactJSON || rule.StripFields != nil {
				changes = r.tidy(changes, rule)
			}
		}
	}
	return changes
}

func longTexts(raws [][]byte) (long []string) {
	for _, raw := range raws {
		if t := strings.TrimSpace(text(raw)); len(t) >= minCopyBytes {
			long = append(long, t)
		}
	}
	return long
}

// without returns a string's text less any copies in it.
func without(raw []byte, copies []string) (rest string, found bool) {
	if copies == nil || len(raw) < minCopyBytes {
		return "", false
	}
	whole := text(raw)
	rest = whole
	for _, copied := range copies {
		rest = strings.ReplaceAll(rest, copied, "")
	}
	return strings.TrimSpace(rest), len(rest) < len(whole)
}

// removal takes out a message other than the first, with the comma before it.
func (h *history) removal(i int) change {
	before := h.messages[i-1].raw
	return change{part: before[len(before) : offset(before, h.messages[i].raw)+len(h.messages[i].raw)]}
}

// tidy adds the changes to the JSON in a result, which is a string that holds
// it, blocks that do, or an object of the tool's own.
func (r result) tidy(changes []change, rule *policy.Context) []change {
	if r.raw[0] == '{' {
		return tidyObject(changes, r.raw, rule)
	}
	for _, block := range elements(r.raw) {
		if isString(block) {
			changes = tidyString(changes, block, rule)
		} else {
			changes = tidyObject(tidyString(changes, field(block, "text"), rule), field(block, "json"), rule)
		}
	}
	return changes
}

func tidyString(changes []change, raw []byte, rule *policy.Context) []change {
	if tidied := tidyJSON([]byte(text(raw)), rule); tidied != nil {
		changes = append(changes, change{raw, quote(string(tidied))})
	}
	return changes
}

// tidyObject tidies JSON that is part of the request's own, and the JSON in its
// members' strings. The provider parses it, so its spacing costs nothing.
func tidyObject(changes []change, raw []byte, rule *policy.Context) []change {
	var within []change
	members(raw, func(_ string, value []byte) { within = tidyString(within, value, rule) })
	if stripped := tidyJSON(apply(raw, within), &policy.Context{StripFields: rule.StripFields}); stripped != nil {
		return append(changes, change{raw, stripped})
	}
	return append(changes, within...)
}

// tidyJSON returns a shorter form of an object or an array, or nil if the rule
// gives none. Its order, its numbers and its escapes stay as they are.
func tidyJSON(data []byte, rule *policy.Context) []byte {
	trimmed := bytes.TrimSpace(data)
	if len(trimmed) == 0 || trimmed[0] != '{' && trimmed[0] != '[' || !json.Valid(trimmed) {
		return nil
	}
	t := tidier{s: jsonscan.New(trimmed), fields: rule.StripFields}
	t.value()
	if t.s.Err() != nil || len(t.out) == len(data) || !t.stripped && !rule.CompactJSON {
		return nil
	}
	return t.out
}

type tidier struct {
	s        *jsonscan.Scanner
	fields   []string
	out      []byte
	stripped bool
}

func (t *tidier) value() {
	switch t.s.Peek() {
	case jsonscan.Object:
		t.out = append(t.out, '{')
		for o := t.s.Object(); o.Next(); {
			if slices.Contains(t.fields, string(jsonscan.Unescape(o.Key))) {
				t.stripped = true
				continue
			}
			t.out = append(append(append(t.out, '"'), o.Key...), `":`...)
			t.value()
			t.out = append(t.out, ',')
		}
		t.out = append(bytes.TrimSuffix(t.out, []byte(",")), '}')
	case jsonscan.Array:
		t.out = append(t.out, '[')
		for a := t.s.Array(); a.Next(); {
			t.value()
			t.out = append(t.out, ',')
		}
		t.out = append(bytes.TrimSuffix(t.out, []byte(",")), ']')
	default:
		t.out = append(t.out, t.s.Raw()...)
	}
}

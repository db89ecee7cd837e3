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
	// minCopyBytes is the shortest text whose repetition is taken to be a copy.
	minCopyBytes = 64
	// seeSystem replaces a text that was only a copy, since providers reject empty texts.
	seeSystem = "[see the system prompt]"
)

// tidy returns the replacements that apply to every message, however old. They
// are the same on every request, so they do not invalidate the prompt cache.
func (h *history) tidy(rule *policy.Context) (changes []replacement) {
	system := h.system
	begun := false
	var copies []string
	for i := range h.messages {
		m := &h.messages[i]
		if !begun && m.role == pinned && len(system) == 0 {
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
			rest, found := removeCopies(raw, copies)
			switch {
			case !found:
			case rest == "" && m.role == pinned && len(m.texts) == 1 && i > 0:
				changes = append(changes, h.removal(i))
			case rest == "":
				changes = append(changes, replacement{raw, quote(seeSystem)})
			default:
				changes = append(changes, replacement{raw, quote(rest)})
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

// removeCopies returns the text of a JSON string with all the copies removed.
func removeCopies(raw []byte, copies []string) (rest string, found bool) {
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

// removal deletes message i, which must not be the first, and the comma before it.
func (h *history) removal(i int) replacement {
	before := h.messages[i-1].raw
	end := offset(before, h.messages[i].raw) + len(h.messages[i].raw)
	return replacement{part: before[len(before):end]}
}

// tidy appends the replacements for the JSON in a result. The result may be an
// object, a string that holds JSON, or a list of blocks that do.
func (r toolResult) tidy(changes []replacement, rule *policy.Context) []replacement {
	if r.raw[0] == '{' {
		return tidyObject(changes, r.raw, rule)
	}
	for _, block := range elements(r.raw) {
		if isString(block) {
			changes = tidyString(changes, block, rule)
		} else {
			changes = tidyString(changes, field(block, "text"), rule)
			changes = tidyObject(changes, field(block, "json"), rule)
		}
	}
	return changes
}

func tidyString(changes []replacement, raw []byte, rule *policy.Context) []replacement {
	if tidied := tidyJSON([]byte(text(raw)), rule); tidied != nil {
		changes = append(changes, replacement{raw, quote(string(tidied))})
	}
	return changes
}

// tidyObject tidies an object that is embedded in the request, and any JSON in its
// string members. The provider parses the object, so its own spacing costs nothing.
func tidyObject(changes []replacement, raw []byte, rule *policy.Context) []replacement {
	var within []replacement
	members(raw, func(_ string, value []byte) { within = tidyString(within, value, rule) })
	if stripped := tidyJSON(apply(raw, within), &policy.Context{StripFields: rule.StripFields}); stripped != nil {
		return append(changes, replacement{raw, stripped})
	}
	return append(changes, within...)
}

// tidyJSON returns a shorter form of an object or an array, or nil if the rule
// changes nothing. Member order, numbers and escapes are preserved.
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

// tidier copies a JSON value to out, without white space and without the named fields.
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
			t.out = append(t.out, '"')
			t.out = append(t.out, o.Key...)
			t.out = append(t.out, `":`...)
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

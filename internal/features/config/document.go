package config

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// document is the text of gasto.toml. It is edited in place, so that the
// user's comments and layout stay.
type document struct {
	path string
	text []byte
}

// span is a range of the text.
type span struct{ start, end int }

// table is where one [[section]] stands in the text.
type table struct {
	header span
	pairs  []pair
}

type pair struct {
	key string
	span
}

// setting is a key with its value in TOML.
type setting struct{ key, value string }

// tables finds each [[section]] of one name, in order.
func (d *document) tables(section string) (found []table) {
	var parser unstable.Parser
	parser.Reset(d.text)
	inside := false
	for parser.NextExpression() {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		key := strings.ToLower(string(keys.Node().Data))
		keyStart := int(keys.Node().Raw.Offset)
		if node.Kind != unstable.KeyValue {
			inside = node.Kind == unstable.ArrayTable && key == section && keys.IsLast()
			if inside {
				start := bytes.LastIndex(d.text[:keyStart], []byte("[["))
				end := keyStart + bytes.Index(d.text[keyStart:], []byte("]]")) + len("]]")
				found = append(found, table{header: span{start, end}})
			}
		} else if inside {
			last := &found[len(found)-1]
			last.pairs = append(last.pairs, pair{key, span{keyStart, int(node.Raw.Offset + node.Raw.Length)}})
		}
	}
	return found
}

// checkSpellings refuses a section, or a key of a [[section]], that is written
// both in one case and in another. The decoder would let the later replace the earlier.
func (d *document) checkSpellings() error {
	var parser unstable.Parser
	parser.Reset(d.text)
	sections := map[string]string{}
	for keys := sections; parser.NextExpression(); {
		node, spellings := parser.Expression(), keys
		switch node.Kind {
		case unstable.ArrayTable:
			spellings = sections
			keys = map[string]string{}
		case unstable.Table: // whose keys may be the user's own names
			spellings, keys = sections, nil
		}
		parts := node.Key()
		parts.Next()
		if spellings == nil {
			continue
		}
		name := string(parts.Node().Data)
		plain := strings.ToLower(name)
		if earlier := cmp.Or(spellings[plain], name); earlier != name {
			return fmt.Errorf("%s:%d: %s is written as %s above; write %s in both places", d.path, d.lineAt(int(parts.Node().Raw.Offset)), name, earlier, plain)
		}
		spellings[plain] = name
	}
	return nil
}

func (d *document) lineAt(offset int) int { return 1 + bytes.Count(d.text[:offset], []byte("\n")) }

func (t table) find(key string) (span, bool) {
	for _, p := range t.pairs {
		if p.key == key {
			return p.span, true
		}
	}
	return t.header, false
}

// errorAt places err at a key of the i-th section of a name, or at its header.
func (d *document) errorAt(section string, i int, key string, err error) error {
	tables := d.tables(section)
	if i >= len(tables) { // written as an inline array
		return fmt.Errorf("%s: %s number %d: %w", d.path, section, i+1, err)
	}
	at, _ := tables[i].find(key)
	return fmt.Errorf("%s:%d: %w", d.path, d.lineAt(at.start), err)
}

func (d *document) table(section string, i int) (table, error) {
	if tables := d.tables(section); i < len(tables) {
		return tables[i], nil
	}
	return table{}, fmt.Errorf("%s: gasto edits only a %s that is written as a [[%[2]s]] section; change this one by hand", d.path, section)
}

func (d *document) newline() string {
	if bytes.Contains(d.text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// lineEnd returns where the line that holds offset ends, before its line break.
func (d *document) lineEnd(offset int) int {
	if i := bytes.IndexAny(d.text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(d.text)
}

func (d *document) replace(at span, text string) {
	d.text = slices.Concat(d.text[:at.start], []byte(text), d.text[at.end:])
}

// put writes settings into the i-th section of a name, or a new one if i is -1.
func (d *document) put(section string, i int, settings []setting) error {
	if i < 0 {
		i = len(d.tables(section))
		for blank := []byte(d.newline() + d.newline()); len(d.text) > 0 && !bytes.HasSuffix(d.text, blank); {
			d.text = append(d.text, d.newline()...)
		}
		d.text = append(d.text, "[["+section+"]]"+d.newline()...)
	}
	for _, s := range settings {
		t, err := d.table(section, i)
		if err != nil {
			return err
		}
		line := s.key + " = " + s.value
		at, present := t.find(s.key)
		if !present {
			if len(t.pairs) > 0 {
				at = t.pairs[len(t.pairs)-1].span
			}
			end := d.lineEnd(at.end)
			at, line = span{end, end}, d.newline()+line
		}
		d.replace(at, line)
	}
	return nil
}

// remove takes out the i-th section of a name, and leaves its comments.
func (d *document) remove(section string, i int) error {
	t, err := d.table(section, i)
	if err != nil {
		return err
	}
	for _, p := range slices.Backward(append([]pair{{span: t.header}}, t.pairs...)) {
		p.end = len(d.text) - len(bytes.TrimLeft(d.text[p.end:], " \t"))
		if p.end == d.lineEnd(p.end) { // no comment follows, so the whole line goes
			p.start = bytes.LastIndexByte(d.text[:p.start], '\n') + 1
			p.end = min(p.end+bytes.IndexByte(d.text[p.end:], '\n')+1, len(d.text))
		}
		d.replace(p.span, "")
	}
	return nil
}

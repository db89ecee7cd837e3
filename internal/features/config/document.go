package config

import (
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

// document is the text of gasto.toml. It is edited in place, so that the
// user's comments and layout stay.
type document struct{ path, text string }

// setting is a key with its value, which is written as TOML.
type setting struct{ key, value string }

// checkSpellings refuses a name that is written both in one case and in another,
// because the decoder would silently replace the first value with the second.
func (d *document) checkSpellings() error {
	c, found := syntax.FindCaseConflict(d.text)
	if !found {
		return nil
	}
	return fmt.Errorf("%s:%d: %s is written as %s above; write %s in both places",
		d.path, c.Line, c.Name, c.Earlier, strings.ToLower(c.Name))
}

// errorAt adds to an error the line of a key in the i-th [[section]] of a name.
// If the key is missing, it is the line of the header.
func (d *document) errorAt(section string, i int, key string, err error) error {
	tables := syntax.ArrayTables(d.text, section)
	if i >= len(tables) { // the sections are written as an inline array
		return fmt.Errorf("%s: %s number %d: %w", d.path, section, i+1, err)
	}
	return fmt.Errorf("%s:%d: %w", d.path, tables[i].LineOf(key), err)
}

// errorUnder is errorAt for a key in a [section.name].
func (d *document) errorUnder(section, name, key string, err error) error {
	return fmt.Errorf("%s:%d: %w", d.path, syntax.LineOf(d.text, syntax.Key{section, name, key}), err)
}

func (d *document) table(section string, i int) (syntax.ArrayTable, error) {
	tables := syntax.ArrayTables(d.text, section)
	if i >= len(tables) {
		return syntax.ArrayTable{}, fmt.Errorf(
			"%s: gasto edits only a %s that is written as a [[%[2]s]] section; change this one by hand", d.path, section)
	}
	return tables[i], nil
}

// put writes settings into the i-th [[section]] of a name, or into a new one if i is -1.
func (d *document) put(section string, i int, settings []setting) error {
	if i < 0 {
		i = len(syntax.ArrayTables(d.text, section))
		d.text = syntax.AppendArrayTable(d.text, section)
	}
	for _, s := range settings {
		table, err := d.table(section, i)
		if err != nil {
			return err
		}
		d.text = table.Put(s.key, s.value)
	}
	return nil
}

// remove removes the i-th [[section]] of a name, and leaves its comments.
func (d *document) remove(section string, i int) error {
	table, err := d.table(section, i)
	if err != nil {
		return err
	}
	d.text = table.Remove()
	return nil
}

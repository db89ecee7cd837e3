// Package syntax reads and edits the text of JSON, TOML and .env files. An edit
// changes only the bytes that it must, so the user's comments and layout stay.
//
// Start with Editor, which sets and restores a value in any of the three.
// tomltables.go edits the [[sections]] of gasto.toml.
package syntax

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Editor edits one kind of file. Every method but Decode needs text that decodes.
type Editor interface {
	Decode(text string) (map[string]any, error)
	// Format writes a value on one line.
	Format(value any) string

	// Put sets a value, and creates the tables above it. It also returns what Restore
	// needs to bring the old value back, which is empty if there was none.
	Put(text string, key Key, value any) (edited, was string)
	Restore(text string, key Key, was string) string

	// IsEmpty reports whether a table or a list is missing or empty. It also returns
	// what RestoreEmpty needs to put it back in that state.
	IsEmpty(text string, key Key) (was string, empty bool)
	// RestoreEmpty changes nothing, and returns false, while the table or list has entries.
	RestoreEmpty(text string, key Key, was string) (edited string, done bool)
}

// EditorFor chooses an editor by a file's extension. The default is JSON.
func EditorFor(path string) Editor {
	switch filepath.Ext(path) {
	case ".toml":
		return TOML{}
	case ".env":
		return Dotenv{}
	}
	return JSON{}
}

// Key is the path to a value. An item of a list is named by its index.
type Key []string

func (k Key) String() string { return strings.Join(k, ".") }

// Parent returns the key of the table or list that holds the value.
func (k Key) Parent() Key { return k[:len(k)-1] }

// Name returns the key's last part.
func (k Key) Name() string { return k[len(k)-1] }

// Child returns the key of an entry in this table or list.
func (k Key) Child(name string) Key { return append(slices.Clip(k), name) }

func (k Key) within(outer Key) bool {
	return len(k) >= len(outer) && slices.Equal(k[:len(outer)], outer)
}

// Lookup follows a key through decoded tables and lists.
func Lookup(value any, key ...string) (found any, ok bool) {
	for _, name := range key {
		switch holder := value.(type) {
		case map[string]any:
			value, ok = holder[name]
			if !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(holder) {
				return nil, false
			}
			value = holder[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// invalidLine names a line and never quotes it, since it may hold a secret.
func invalidLine(line int, format string) error {
	return fmt.Errorf("line %d is not valid %s", line, format)
}

package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

// journal records the edits that gasto has made to one file and has not undone.
// It holds the values that were replaced, so only its owner may read it.
type journal struct {
	File    string `json:"file"`
	Created bool   `json:"created,omitempty"`
	// Blank is the content of a file that had nothing but white space.
	Blank *string `json:"blank,omitempty"`
	// Mode is the file's mode from before gasto made it private.
	Mode  fs.FileMode `json:"mode,omitempty"`
	Steps []step      `json:"steps"`
	// WereEmpty has the tables and lists that were missing or empty. They belong to no
	// single change, since they are restored when the last change that fills them is undone.
	WereEmpty []emptyContainer `json:"vacancies"`
}

// step is an edit that was made.
type step struct {
	Change string       `json:"change"`
	Key    settings.Key `json:"key"`
	Append bool         `json:"append,omitempty"`
	Item   string       `json:"item,omitempty"`
	Value  any          `json:"value"`
	Was    string       `json:"was,omitempty"`
}

type emptyContainer struct {
	Key settings.Key `json:"key"`
	Was string       `json:"was,omitempty"`
}

// find returns the key of the step's value, and whether the settings still have that value.
func (s step) find(values map[string]any) (settings.Key, bool) {
	// Values are compared as JSON, since TOML and the journal decode a number to different types.
	want := syntax.CompactJSON(s.Value)
	isValue := func(value any) bool { return syntax.CompactJSON(value) == want }
	current, _ := syntax.Lookup(values, s.Key...)
	if !s.Append {
		return s.Key, isValue(current)
	}
	list, _ := current.([]any)
	i := slices.IndexFunc(list, isValue)
	return s.Key.Child(fmt.Sprint(i)), i >= 0
}

// label is the step's key in a preview.
func (s step) label() string {
	if s.Append {
		return s.Key.String() + "[]"
	}
	return s.Key.String()
}

func journalPath(home config.Home, file string) string {
	hash := sha256.Sum256([]byte(file))
	return filepath.Join(home.DataDir, "undo", fmt.Sprintf("%x.json", hash[:8]))
}

func readJournal(path, file string) (journal, error) {
	j := journal{File: file}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	}
	lacksKey := func(s step) bool { return len(s.Key) == 0 }
	if err == nil && (json.Unmarshal(content, &j) != nil || slices.ContainsFunc(j.Steps, lacksKey)) {
		err = fmt.Errorf("%s, which says what gasto changed in %s, is damaged; remove it to go on without undo", path, file)
	}
	return j, err
}

// write stores the journal, or removes it if it has no steps.
func (j journal) write(path string) error {
	if len(j.Steps) > 0 {
		return config.ReplaceFile(path, []byte(syntax.IndentedJSON(j)+"\n"), settings.OwnerOnly)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

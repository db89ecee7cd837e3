package settings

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
)

// journal is what gasto has done to one file and not undone. It holds the
// values that were replaced, so it is as private as the file.
type journal struct {
	File    string `json:"file"`
	Created bool   `json:"created,omitempty"`
	// Blank is the content of a file that had nothing but white space.
	Blank *string `json:"blank,omitempty"`
	// Mode is the file's from before it was closed to all but its owner.
	Mode  fs.FileMode `json:"mode,omitempty"`
	Steps []step      `json:"steps"`
	// Vacancies are the tables and lists that were missing or empty. They belong
	// to no one change, since the last that is undone must clear them away.
	Vacancies []vacancy `json:"vacancies"`
}

// step is an edit that was made.
type step struct {
	Change string `json:"change"`
	Key    Key    `json:"key"`
	Append bool   `json:"append,omitempty"`
	Item   string `json:"item,omitempty"`
	Value  any    `json:"value"`
	Was    string `json:"was,omitempty"`
}

type vacancy struct {
	Key Key    `json:"key"`
	Was string `json:"was,omitempty"`
}

// place returns where the step's value stands, if it still does.
func (s step) place(values map[string]any) (Key, bool) {
	current, _ := lookup(values, s.Key)
	if !s.Append {
		return s.Key, equal(current, s.Value)
	}
	list, _ := current.([]any)
	i := slices.IndexFunc(list, func(item any) bool { return equal(item, s.Value) })
	return s.Key.child(fmt.Sprint(i)), i >= 0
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
	keyless := func(s step) bool { return len(s.Key) == 0 }
	if err == nil && (json.Unmarshal(content, &j) != nil || slices.ContainsFunc(j.Steps, keyless)) {
		err = fmt.Errorf("%s, which says what gasto changed in %s, is damaged; remove it to go on without undo", path, file)
	}
	return j, err
}

func (j journal) write(path string) error {
	if len(j.Steps) > 0 {
		return config.ReplaceFile(path, []byte(layout{newline: "\n", step: "  "}.write(j)+"\n"), ownerOnly)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

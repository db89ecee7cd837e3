package store

import (
	"cmp"
	"path/filepath"
	"testing"
)

func TestTheLastCursorOfAPathIsSaved(t *testing.T) {
	cursor := func(path string, size int64) Cursor { return Cursor{Path: path, Size: size, Progress: []byte("{}")} }
	succeed(t, openAt(t, filepath.Join(t.TempDir(), "gasto.db")).Write(t.Context(), func(tx *Tx) error {
		firstErr := tx.Cursors().Save(cursor("a", 1), cursor("c", 1))
		secondErr := tx.Cursors().Save(cursor("a", 2), cursor("b", 5), cursor("a", 3))
		saved, err := tx.Cursors().Of([]string{"a", "b", "missing"})
		if len(saved) != 2 || saved["a"].Size != 3 || saved["b"].Size != 5 {
			t.Errorf("the cursors are %+v", saved)
		}
		return cmp.Or(firstErr, secondErr, err)
	}))
}

// Package settings has the terms in which a client's package describes that
// client's settings: the files, variables and flags that configure it, and the
// edits that gasto makes to them. It names no client, and it writes no file.
//
// Start with File and Change. Invocation is a command that `gasto exec` is about
// to start. Package setup applies changes, and package launch starts commands.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

const (
	// maxFileBytes is far more than any real settings need.
	maxFileBytes = 8 << 20
	// ByteOrderMark may begin a file's Content.
	ByteOrderMark = "\ufeff"
	// OwnerOnly is the mode of a new file.
	OwnerOnly = fs.FileMode(0o600)
)

// File is a client's settings as they were when read. The zero File has no settings.
type File struct {
	Path string
	// Target is the file that is written: Path, or where its symbolic links lead.
	Target string
	Exists bool
	Mode   fs.FileMode

	Content string
	Values  map[string]any
	// Editor is nil for settings that come from elsewhere, such as a flag.
	Editor syntax.Editor
}

// Read reads a file of settings. A missing file has no settings.
func Read(path string) (*File, error) { return ReadAs(path, syntax.EditorFor(path)) }

// ReadAs is Read for a file whose name does not show its syntax.
func ReadAs(path string, editor syntax.Editor) (*File, error) {
	f, err := Load(path)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(f.Content, "\xff\xfe") || strings.HasPrefix(f.Content, "\xfe\xff") {
		return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8", path)
	}
	f.Editor = editor
	if f.Values, err = editor.Decode(f.EditableText()); err != nil {
		return nil, fmt.Errorf("%s: %w; mend the file first", path, err)
	}
	return f, nil
}

// Load reads a file's content without decoding it.
func Load(path string) (*File, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s is a link to %s, which is missing; mend the link or remove it", path, target)
		}
		return &File{Path: path, Target: path, Mode: OwnerOnly}, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB; is it the right one?", path, maxFileBytes>>20)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(target)
	return &File{Path: path, Target: target, Exists: true, Mode: info.Mode().Perm(), Content: string(content)}, err
}

// EditableText returns the content in the form that the file's Editor takes.
func (f *File) EditableText() string {
	text := strings.TrimPrefix(f.Content, ByteOrderMark)
	if f.Editor == (syntax.JSON{}) && syntax.Blank(text) {
		return "{}\n"
	}
	return text
}

// Get returns the value at a key, or nil.
func (f *File) Get(key ...string) any {
	value, _ := syntax.Lookup(f.Values, key...)
	return value
}

// Table returns the table at a key, or nil.
func (f *File) Table(key ...string) map[string]any {
	table, _ := f.Get(key...).(map[string]any)
	return table
}

// Text returns the value at a key as a variable would hold it, or "".
func (f *File) Text(key ...string) string {
	switch value := f.Get(key...).(type) {
	case string, bool, float64, int64:
		return fmt.Sprint(value)
	}
	return ""
}

// Linked reports whether the file, or its folder, is a symbolic link.
func (f *File) Linked() bool {
	_, fileErr := os.Readlink(f.Path)
	_, folderErr := os.Readlink(filepath.Dir(f.Path))
	return fileErr == nil || folderErr == nil
}

// HoldsSecret reports whether the file has a gasto key in it.
func (f *File) HoldsSecret() bool { return len(SecretsIn(f.Content)) > 0 }

// Shared reports whether anyone but its owner has access to the file.
func (f *File) Shared() bool { return runtime.GOOS != "windows" && f.Mode&^0o700 != 0 }

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

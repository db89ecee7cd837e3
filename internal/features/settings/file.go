package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/config"
)

const (
	// maxFileBytes is far more than any settings take.
	maxFileBytes  = 8 << 20
	byteOrderMark = "\ufeff"
	ownerOnly     = fs.FileMode(0o600)
)

// File is a client's settings as they were when read.
type File struct {
	Path string
	// Target is the file that is written: Path, or where its links lead.
	Target string
	Exists bool

	mode    fs.FileMode
	content string
	syntax  syntax
	values  map[string]any
}

// Read reads a file of settings. One that is missing has none.
func Read(path string) (*File, error) { return read(path, syntaxOf(path)) }

// ReadJSON is Read for a file that is JSON whatever its name.
func ReadJSON(path string) (*File, error) { return read(path, jsonSyntax{}) }

// FileOf returns settings that come from elsewhere, such as a flag. They can only be read.
func FileOf(path string, values map[string]any) *File { return &File{Path: path, values: values} }

func read(path string, syntax syntax) (*File, error) {
	f := &File{Path: path, Target: path, mode: ownerOnly, syntax: syntax}
	err := f.load()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(f.content, "\xff\xfe") || strings.HasPrefix(f.content, "\xfe\xff") {
		return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8", path)
	}
	if f.values, err = f.syntax.decode(f.text()); err != nil {
		return nil, fmt.Errorf("%s: %w; mend the file first", path, err)
	}
	return f, nil
}

func (f *File) load() error {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if target, err := os.Readlink(f.Path); err == nil {
			return fmt.Errorf("%s is a link to %s, which is missing; mend the link or remove it", f.Path, target)
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return fmt.Errorf("%s is not a regular file of at most %d MiB; is it the right one?", f.Path, maxFileBytes>>20)
	}
	if f.Target, err = filepath.EvalSymlinks(f.Path); err != nil {
		return err
	}
	content, err := os.ReadFile(f.Target)
	f.Exists, f.mode, f.content = true, info.Mode().Perm(), string(content)
	return err
}

// text returns the content in the form that a syntax takes.
func (f *File) text() string {
	text := strings.TrimPrefix(f.content, byteOrderMark)
	if f.syntax == (jsonSyntax{}) && blank(text) {
		return "{}\n"
	}
	return text
}

// Get returns the value at a key, or nil.
func (f *File) Get(key ...string) any {
	value, _ := lookup(f.values, key)
	return value
}

// Text returns the value at a key as a variable would hold it, or "".
func (f *File) Text(key ...string) string {
	switch value := f.Get(key...).(type) {
	case string, bool, float64, int64:
		return fmt.Sprint(value)
	}
	return ""
}

// Linked reports whether the file, or its folder, is a link to somewhere else.
func (f *File) Linked() bool {
	_, fileErr := os.Readlink(f.Path)
	_, folderErr := os.Readlink(filepath.Dir(f.Path))
	return fileErr == nil || folderErr == nil
}

// HoldsKey reports whether the file has a gasto key in it.
func (f *File) HoldsKey() bool { return gastoKeys().MatchString(f.content) }

// Shared reports whether others than its owner may read the file.
func (f *File) Shared() bool { return runtime.GOOS != "windows" && f.mode&^0o700 != 0 }

// write replaces the file's text, unless someone else has since it was read.
func (f *File) write(text string, mode fs.FileMode) error {
	now := File{Path: f.Path}
	switch err := now.load(); {
	case err != nil:
		return err
	case now.content != f.content:
		return fmt.Errorf("%s has changed since gasto read it; run the command again", f.Path)
	case f.mode&0o200 == 0:
		return fmt.Errorf("%s is read-only; make it writable, or make the change by hand", f.Path)
	}
	if strings.HasPrefix(f.content, byteOrderMark) {
		text = byteOrderMark + text
	}
	return config.ReplaceFile(f.Target, []byte(text), mode)
}

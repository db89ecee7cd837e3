package ingest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// log is a file that was found in a place.
type log struct {
	Place
	path          string
	size          int64
	modifiedNanos int64
}

// finder walks places. It follows links, as people move their logs to other
// disks, and enters no folder twice.
type finder struct {
	logs     []log
	problems []Problem
	entered  map[string]bool
}

func (f *finder) find(place Place) {
	info, err := os.Stat(place.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && place.Client != "":
	case err != nil:
		f.problems = append(f.problems, unreadable(place.Path, err))
	case info.IsDir():
		f.enter(place, place.Path)
	default:
		f.add(place, place.Path, info)
	}
}

// enter walks a folder that may be, or lie behind, a link.
func (f *finder) enter(place Place, dir string) {
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		f.problems = append(f.problems, unreadable(dir, err))
		return
	}
	f.walk(place, dir, real)
}

func (f *finder) walk(place Place, dir, real string) {
	if f.entered[real] {
		return
	}
	f.entered[real] = true
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.problems = append(f.problems, unreadable(dir, err))
	}
	for _, entry := range entries {
		name := entry.Name()
		path := dir + string(filepath.Separator) + name
		if entry.IsDir() {
			if name != "tool-results" && name != "node_modules" && name != ".git" {
				f.walk(place, path, real+string(filepath.Separator)+name)
			}
			continue
		}
		wanted := (isLog(place.Client, path) || place.Client == "" && mayImport(path)) &&
			(filepath.Base(place.Path) != desktopSessions || strings.Contains(filepath.ToSlash(path), "/projects/"))
		if !wanted && entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		switch info, err := os.Stat(path); {
		case err == nil && info.IsDir():
			f.enter(place, path)
		case !wanted || errors.Is(err, fs.ErrNotExist) && entry.Type().IsRegular():
		case err != nil:
			f.problems = append(f.problems, unreadable(path, err))
		default:
			f.add(place, path, info)
		}
	}
}

func (f *finder) add(place Place, path string, info fs.FileInfo) {
	if !info.Mode().IsRegular() { // opening a pipe would hang
		f.problems = append(f.problems, unreadable(path, errors.New("not a regular file")))
		return
	}
	f.logs = append(f.logs, log{place, path, info.Size(), info.ModTime().UnixNano()})
}

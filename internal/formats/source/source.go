// Package source holds what all sources of calls share: compressed files, and
// the naming of projects. The packages below it read one source each, and
// formats/client reads the coding agents' logs.
package source

import (
	"compress/gzip"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/gasto-dev/gasto/internal/spend"
)

// ByteOrderMark is what some Windows programs write at the start of a UTF-8 file.
var ByteOrderMark = []byte("\uFEFF")

// PlainName returns a file's name without the extension of its compression.
func PlainName(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".zst"), ".gz")
}

// Decompress undoes the compression that a file's name shows, if any. Closing
// the result leaves the file open.
func Decompress(path string, file io.Reader) (io.ReadCloser, error) {
	switch filepath.Ext(path) {
	case ".gz":
		return gzip.NewReader(file)
	case ".zst":
		decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(file), nil
}

// Project names the project at a working directory, of any platform. A worktree
// in .claude/worktrees counts as the repository that holds it, whichever
// program runs there.
func Project(dir string) string {
	dir = strings.ReplaceAll(dir, `\`, "/")
	dir, _, _ = strings.Cut(dir, "/.claude/worktrees/")
	trimmed := strings.TrimRight(dir, "/")
	if trimmed == "" {
		return spend.CleanName(dir)
	}
	return spend.CleanName(trimmed[strings.LastIndexByte(trimmed, '/')+1:])
}

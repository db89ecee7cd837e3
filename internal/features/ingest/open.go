package ingest

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// decompress undoes the compression that a file's name shows, if any. Closing
// the result leaves the file open.
func decompress(path string, file io.Reader) (io.ReadCloser, error) {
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

// openFile returns a file's plain content. watch is told of the bytes that each
// read takes from the disk, and may stop the reading.
func openFile(path string, watch func(n int) error) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := decompress(path, watched{file, watch})
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	return opened{content, file}, nil
}

type opened struct {
	io.ReadCloser
	file *os.File
}

func (o opened) Close() error {
	_ = o.ReadCloser.Close() // its faults came from Read
	return o.file.Close()
}

type watched struct {
	io.Reader
	watch func(n int) error
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if stop := w.watch(n); stop != nil {
		return n, stop
	}
	return n, err
}

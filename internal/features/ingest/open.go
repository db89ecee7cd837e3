package ingest

import (
	"io"
	"os"

	"github.com/gasto-dev/gasto/internal/formats/source"
)

// openFile returns a file's decompressed content. It calls onRead with the
// number of bytes that each read takes from the disk. An error from onRead
// stops the reading.
func openFile(path string, onRead func(n int) error) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := source.Decompress(path, countingReader{file, onRead})
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	return fileContent{content, file}, nil
}

// fileContent closes a file together with its decompressor.
type fileContent struct {
	io.ReadCloser
	file *os.File
}

func (c fileContent) Close() error {
	_ = c.ReadCloser.Close() // any error has already come from Read
	return c.file.Close()
}

type countingReader struct {
	io.Reader
	onRead func(n int) error
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if stop := r.onRead(n); stop != nil {
		return n, stop
	}
	return n, err
}

package ingest

import (
	"bytes"
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
)

// kind is what a file to import turned out to be.
type kind int

const (
	// strayFile lay in a folder, and is not worth a word: clients keep many.
	strayFile kind = iota
	foreignFile
	// besideLogs is a table in a client's folder. Plug-ins keep such tables of
	// the very calls that the logs hold.
	besideLogs
	logFile
	tableFile
	otlpFile
)

var (
	errForeign  = errors.New("not a client's log, an OTLP file or a table with known columns; name a table's columns with --column FIELD=COLUMN")
	errBeside   = errors.New("a table in a client's folder may repeat the logs; name it to import it")
	errWorkbook = errors.New("a workbook or an archive; save its sheet as CSV UTF-8, or unpack it")
	errEmpty    = errors.New("the file is empty")
	errArray    = errors.New("a JSON array without rows that have a time and a cost or tokens; name their fields with --column FIELD=COLUMN")
)

// mayImport reports whether a file found in a folder is worth a look.
func mayImport(file string) bool {
	name := strings.ToLower(plainName(file))
	if path.Ext(name) == "" { // CloudWatch exports to files like 000000.gz
		return filepath.Ext(file) == ".gz" && strings.Trim(name, "0123456789") == ""
	}
	return !strings.HasPrefix(name, "._") && name != "history.jsonl" &&
		slices.Contains([]string{".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".pb", ".binpb", ".otlp"}, path.Ext(name))
}

func inClientFolder(file string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(file), "/"), func(dir string) bool {
		return dir == ".claude" || dir == ".codex" || dir == ".gemini"
	})
}

// kindOf tells a file's kind from its start.
func kindOf(file log, mapping *table.Mapping) (kind, error) {
	in, err := openFile(file.path, func(int) error { return nil })
	if err != nil {
		return 0, err
	}
	defer func() { _ = in.Close() }() // it was only read
	// A fault is met again, and named, by whoever reads the file.
	head, _ := io.ReadAll(io.LimitReader(in, table.HeadBytes))

	named := file.path == file.Path
	for line := range bytes.Lines(bytes.TrimPrefix(head, byteOrderMark)) {
		if clientOf(line) != "" && (named || isLog("", file.path)) {
			return logFile, nil
		}
	}
	switch text := bytes.TrimSpace(head); {
	case otlp.IsFile(head):
		return otlpFile, nil
	case table.Is(head, mapping) || !inClientFolder(file.path) && isLongTable(head, in, mapping):
		if !named && inClientFolder(file.path) {
			return besideLogs, nil
		}
		return tableFile, nil
	case named && bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return 0, errWorkbook
	case named && len(text) == 0:
		return 0, errEmpty
	case named && bytes.HasPrefix(text, []byte("[")):
		return 0, errArray
	case isLog("", file.path) || named && bytes.HasPrefix(text, []byte("{")):
		return logFile, nil // it may show its client further on
	case named || !isDocument(file.path):
		return foreignFile, nil
	}
	return strayFile, nil
}

// isLongTable reads on in JSON whose first rows hold too much text to show what they are.
func isLongTable(head []byte, rest io.Reader, mapping *table.Mapping) bool {
	if len(head) < table.HeadBytes || !bytes.ContainsAny(head[:16], "[{") {
		return false
	}
	more, _ := io.ReadAll(io.LimitReader(rest, table.LongHeadBytes)) // a fault is met again by whoever reads the file
	return table.Is(append(head, more...), mapping)
}

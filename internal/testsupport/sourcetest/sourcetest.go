// Package sourcetest holds what the sources' fuzz tests have in common.
package sourcetest

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

// seedLogs is seen from a source's own folder.
const seedLogs = "../../../../e2e/testdata/counting"

// WantSound fails unless a server would take all of a batch from a laptop: every
// call has its key, its run and its time, and every name and count is in bounds.
func WantSound(t *testing.T, batch spend.Batch) {
	t.Helper()
	lines, err := syncformat.Lines(batch)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		if _, err := syncformat.Unpack(line); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
	}
}

// FuzzLog fuzzes a client's parser, starting from the logs in its folder. What
// it reports must be sound, also where it goes on from its saved memory.
func FuzzLog(f *testing.F, folder, name string, newParser func(source.File) source.Parser) {
	f.Helper()
	seeds := 0
	err := fs.WalkDir(os.DirFS(seedLogs), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(file, folder) || path.Ext(file) != ".jsonl" {
			return err
		}
		log, err := os.ReadFile(path.Join(seedLogs, file))
		f.Add(log, uint8(seeds))
		seeds++
		return err
	})
	if err != nil || seeds == 0 {
		f.Fatalf("%d logs to start from: %v", seeds, err)
	}
	file := source.File{Path: path.Join("/home/dev", folder, name), Beside: func(string) []byte { return nil }}
	f.Fuzz(func(t *testing.T, log []byte, pauseAt uint8) {
		parser := newParser(file)
		for i, line := range bytes.Split(log, []byte("\n")) {
			_ = parser.Record(jsonscan.New(line)) // a bad line is skipped
			if i != int(pauseAt%8) {
				continue
			}
			WantSound(t, parser.Flush())
			memory, err := json.Marshal(parser)
			parser = newParser(file)
			if err == nil {
				err = json.Unmarshal(memory, parser)
			}
			if err != nil {
				t.Fatalf("the parser's memory: %v", err)
			}
		}
		WantSound(t, parser.Flush())
	})
}

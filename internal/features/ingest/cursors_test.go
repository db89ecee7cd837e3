package ingest_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/formats/client/claudecode"
	"github.com/gasto-dev/gasto/internal/formats/client/codex"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/readertest"
)

func TestANewVersionRereadsOnlyItsOwnLogs(t *testing.T) {
	m := readertest.NewMachine(t, claudecode.Client, codex.Client)
	m.Write(readertest.Load(t, "../../formats/client/claudecode/testdata/home"))
	m.Write(readertest.Load(t, "../../formats/client/codex/testdata/home"))
	m.Read()

	for _, read := range []func() ingest.Result{m.Read, m.Import} {
		m.Clients[1].Logs.Readers[0].Version++
		result := read()
		var names []string
		for _, log := range m.Reads {
			names = append(names, filepath.Base(log.Path))
		}
		slices.Sort(names)
		if result.New != 0 || !slices.Equal(names, []string{"rollout-t1.jsonl", "rollout-t2.jsonl"}) {
			t.Errorf("%q were read, and gave %+v", names, result)
		}
	}
}

// The file has logs with the cursors that an earlier build stored for them. A
// parser's state holds types of package spend, so renaming a field there fails
// this test too. Keep the old name in a JSON tag, or raise the readers' versions.
func TestStoredCursorsStayValid(t *testing.T) {
	var cases []struct {
		Name, Content string
		Version       int64
		Progress      json.RawMessage
	}
	content, err := os.ReadFile("testdata/stored_cursors.json")
	if err == nil {
		err = json.Unmarshal(content, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		m := readertest.NewMachine(t, registry.All...)
		path := filepath.Join(m.Home, c.Name)
		cursor := meter.Cursor{Path: path, Version: c.Version, Size: int64(len(c.Content)), Progress: c.Progress}
		_, err := m.Meter.Record(t.Context(), spend.DefaultWorkspace, spend.Batch{}, cursor)
		m.Must(err)

		m.Write(readertest.Files{c.Name: c.Content + "\n"})
		result := m.Read()
		if m.Reads[0].Saved.Cursor == nil {
			t.Errorf("%s: its reader has a new version, so replace or remove this case", c.Name)
		} else if result.New+result.Known != 0 {
			t.Errorf("%s was read again: %+v", c.Name, result)
		}

		var before struct{ Parser any }
		var after struct{ Cursor struct{ Parser any } }
		stored, err := m.Meter.Progress(t.Context(), path)
		m.Must(errors.Join(err, json.Unmarshal(c.Progress, &before), json.Unmarshal(stored, &after)))
		if !contains(after.Cursor.Parser, before.Parser) {
			t.Errorf("%s: the parser's state was\n%s\nand is now\n%s", c.Name, c.Progress, stored)
		}
	}
}

// contains reports whether one JSON value has all that another has. It may have more keys and items.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, _ := whole.(map[string]any)
		for key, value := range part {
			if !contains(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := whole.([]any)
		return len(list) >= len(part) && slices.EqualFunc(list[:len(part)], part, contains)
	}
	return whole == part
}

func TestSkippedLinesAreKeptUntilTheLogIsRewritten(t *testing.T) {
	const name = ".claude/projects/-shop/s.jsonl"
	m := readertest.NewMachine(t, claudecode.Client)
	for _, step := range []struct {
		content string
		want    []int64
	}{
		{"{}\nbad\n", []int64{2}},
		{"{}\nbad\n{}\nbad\n{", []int64{2, 4}},
		{strings.Repeat("{}\n", 9), nil},
		{strings.Repeat("{}\n", 9) + strings.Repeat("{}\n", 5000) + "bad\n", []int64{5010}}, // in two chunks
	} {
		m.Write(readertest.Files{name: step.content})
		for range 2 {
			result := m.Read()
			var got []int64
			for _, problem := range result.Named {
				got = append(got, problem.Line)
			}
			if !slices.Equal(got, step.want) || result.BadLines != int64(len(got)) {
				t.Errorf("the read gives %+v, want the lines %v", result, step.want)
			}
		}
	}
}

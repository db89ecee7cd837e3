package ingest

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client/claudecode"
	"github.com/gasto-dev/gasto/internal/formats/client/codex"
	"github.com/gasto-dev/gasto/internal/formats/client/geminicli"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/spend"
)

// parserVersion rises when a parser learns to read more, or better. The logs
// that survive are then read again.
const parserVersion = 2

var parsers = map[string]func(source.File) source.Parser{
	spend.ClaudeCode: claudecode.New,
	spend.Codex:      codex.New,
	spend.GeminiCLI:  geminicli.New,
}

// plainName returns a file's name without the ending of its compression.
func plainName(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), ".zst"), ".gz")
}

// isDocument reports whether a log is a single JSON document, and not lines.
func isDocument(file string) bool { return path.Ext(plainName(file)) == ".json" }

// isLog reports whether a file found in a folder can be a log of a client, or
// of any client if that is "".
func isLog(client, file string) bool {
	name := plainName(file)
	inChats := strings.Contains(filepath.ToSlash(file), "/chats/")
	switch {
	case name == "history.jsonl" || strings.HasPrefix(name, "._"):
		return false // the prompts that were typed; macOS's notes on a file
	case client == spend.GeminiCLI && !inChats:
		return false
	case path.Ext(name) == ".json":
		return client != spend.ClaudeCode && client != spend.Codex && (inChats || strings.HasPrefix(name, "session-"))
	}
	return path.Ext(name) == ".jsonl"
}

// clientOf returns the client that wrote a record, or "" if it does not show.
func clientOf(record []byte) string {
	has := map[string]bool{}
	s := jsonscan.New(record)
	for o := s.Object(); o.Next(); {
		has[string(o.Key)] = true
		if string(o.Key) == "type" {
			has["type:"+s.Text()] = true
		}
	}
	switch {
	case has["type"] && has["payload"] && has["timestamp"]:
		return spend.Codex
	case has["projectHash"] || has["type:gemini"]:
		return spend.GeminiCLI
	case (has["model"] || has["traceId"]) && !has["parentUuid"]:
		return "" // a table's row, whatever its other keys
	case has["parentUuid"] || has["type"] && has["sessionId"] || has["type:assistant"] && has["message"]:
		return spend.ClaudeCode
	}
	return ""
}

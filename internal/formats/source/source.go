// Package source holds what the parsers of the clients' logs have in common.
package source

import (
	"bytes"
	"errors"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Parser reads one log, record by record.
//
// Its exported fields are its memory. They are saved as JSON with the file's
// cursor, so that a later process can go on from there; they hold no text.
type Parser interface {
	// Record reads the next value. After an error the parser is as it was.
	Record(s *jsonscan.Scanner) error
	// Flush returns what was learnt since the last flush. A call that goes on
	// after it is reported again, under the same key.
	Flush() spend.Batch
}

// File is the log that a parser reads.
type File struct {
	// Path has forward slashes.
	Path string
	// Beside returns a small file by its path from the log's folder, or nil.
	Beside func(name string) []byte
}

// ErrNoTime refuses a call that could be neither dated nor priced.
var ErrNoTime = errors.New("a call with no timestamp")

// Thread follows one run through a log.
type Thread struct {
	Run spend.Run
	// Next gathers what the run's next call will be the first to see.
	Next spend.Shape
}

// Touch notes activity at a time, if the time is known.
func (t *Thread) Touch(at spend.Instant) {
	if t.Run.Born == 0 {
		t.Run.Born, t.Run.Started = at, at
	}
	t.Run.Ended = max(t.Run.Ended, at)
}

// Enter notes the run's state.
func (t *Thread) Enter(state spend.State, errorCode string) {
	t.Run.State, t.Run.ErrorCode = state, errorCode
}

// Start sets the trigger from where the run stands and how it is driven.
func (t *Thread) Start(mode string) {
	t.Run.Labels[spend.Client], t.Run.Labels[spend.Mode] = t.Run.Client, mode
	switch {
	case t.Run.Parent.ID != "":
		t.Run.Trigger = spend.Delegation
	case mode == spend.Automated:
		t.Run.Trigger = spend.Automation
		t.Run.Labels[spend.Agent] = t.Run.Client
	default:
		t.Run.Trigger, t.Run.Labels[spend.Agent] = spend.Chat, t.Run.Client
	}
}

// Prompter returns who writes the run's prompts: a subagent's come from its parent.
func (t *Thread) Prompter() spend.Author {
	if t.Run.Parent.ID != "" {
		return spend.Harness
	}
	return spend.Person
}

// TakeNext returns the gathered shape, and starts on the one after it.
func (t *Thread) TakeNext() spend.Shape {
	shape := t.Next
	t.Next = spend.Shape{}
	return shape
}

// Sighting begins the report of one of the run's calls.
func (t *Thread) Sighting(at spend.Instant, model string) *spend.Sighting {
	s := &spend.Sighting{Source: spend.Logs, Run: t.Run.RunKey, Born: t.Run.Born, At: at, Labels: t.Run.Labels}
	s.Labels[spend.Model], s.Labels[spend.Purpose] = model, spend.PurposeMain
	if t.Run.Parent.ID != "" {
		s.Labels[spend.Purpose] = spend.PurposeSubagent
	}
	return s
}

// Name returns a JSON string as a name to store.
func Name(escaped []byte) string {
	if len(escaped) == 0 {
		return ""
	}
	return spend.Name(string(jsonscan.Unescape(escaped)))
}

// SetName stores a name, and allocates only when it has changed.
func SetName(name *string, escaped []byte) {
	if *name != string(escaped) {
		*name = Name(escaped)
	}
}

// Time reads a timestamp, if there is one.
func Time(escaped []byte) (spend.Instant, error) {
	if len(escaped) == 0 {
		return 0, nil
	}
	return spend.ParseInstant(escaped)
}

// Project names the project at a working directory, of any platform. A worktree
// that Claude Code made counts as the repository that holds it.
func Project(dir string) string {
	dir = strings.ReplaceAll(dir, `\`, "/")
	dir, _, _ = strings.Cut(dir, "/.claude/worktrees/")
	if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
		dir = trimmed[strings.LastIndexByte(trimmed, '/')+1:]
	}
	return spend.Name(dir)
}

// HasPrefix reports whether a JSON string starts with any of the prefixes.
func HasPrefix(escaped []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(escaped, []byte(prefix)) {
			return true
		}
	}
	return false
}

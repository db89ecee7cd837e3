package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSessionBytes bounds what Claude Code may say of its session.
const maxSessionBytes = 64 << 20

func init() { register((*app).statuslineCommand) }

func (a *app) statuslineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "statusline",
		Short: "Claude Code's status line: this run, today, the burn rate",
		Long: `Prints one line for Claude Code's status line: the cost of this run with its
subagents, today's spend in all clients, and the pace over the last hour.

Turn it on in ~/.claude/settings.json:

  "statusLine": {"type": "command", "command": "gasto statusline"}`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.statusline(cmd) },
	}
	a.addFilterFlags(cmd)
	return runByClient(cmd)
}

func (a *app) statusline(cmd *cobra.Command) error {
	q, err := a.filter.Query(a.workspace, time.Now())
	if err != nil {
		return err
	}
	session, err := readSession(os.Stdin)
	if err != nil {
		return err
	}
	if err := a.open(cmd.Context()); err != nil {
		return err
	}
	result, err := a.read(cmd.Context(), session.places())
	if err != nil {
		return err
	}
	a.warn(result, 1)
	status, err := a.Reader.Status(cmd.Context(), q, spend.RunKey{Client: spend.ClaudeCode, ID: session.ID})
	if err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(status)
	}

	var parts []string
	if session.ID != "" {
		parts = append(parts, costText(status.Run, status.RunEstimated, status.UnpricedCalls > 0)+" this run")
	}
	parts = append(parts, status.Today.String()+" today", status.Burn.String()+"/h")
	if n := len(result.Unreadable); n > 0 { // Claude Code shows no standard error
		parts = append(parts, count(int64(n), "log")+" unread")
	}
	a.out.Line(tty.Plain.Of(strings.Join(parts, " · ")))
	return nil
}

// session is what Claude Code tells a command of the session that runs it.
type session struct {
	ID         string `json:"session_id"`
	Transcript string `json:"transcript_path"`
}

func readSession(in *os.File) (s session, err error) {
	if term.IsTerminal(int(in.Fd())) {
		return s, nil
	}
	err = json.NewDecoder(io.LimitReader(in, maxSessionBytes)).Decode(&s)
	if err != nil && !errors.Is(err, io.EOF) {
		return s, fmt.Errorf("standard input is not the JSON that Claude Code sends: %w", err)
	}
	return s, nil
}

// places returns the local logs, with the session's own if it lies elsewhere.
func (s session) places() []ingest.Place {
	places := ingest.LocalPlaces(os.Getenv)
	transcript, err := filepath.Abs(s.Transcript)
	holdsIt := func(p ingest.Place) bool { return strings.HasPrefix(transcript, p.Path+string(filepath.Separator)) }
	if s.Transcript == "" || err != nil || slices.ContainsFunc(places, holdsIt) {
		return places
	}
	places = append(places, ingest.Place{Path: transcript, Client: spend.ClaudeCode})
	if subagents, ok := strings.CutSuffix(transcript, ".jsonl"); ok {
		places = append(places, ingest.Place{Path: subagents, Client: spend.ClaudeCode})
	}
	return places
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/teamsync"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// hookPatience is the longest that gasto keeps Claude Code waiting.
	hookPatience = 10 * time.Second
	// teamPatience is for each of two exchanges with a team's server.
	teamPatience = 2 * time.Second
	unchecked    = "gasto: budgets and limits were not checked: "
)

func init() { register((*app).hookCommand) }

func (a *app) hookCommand() *cobra.Command {
	return runByClient(&cobra.Command{
		Use:   "hook",
		Short: "Enforce budgets and limits inside Claude Code",
		Long: `Claude Code runs this before each prompt and each tool. It reads what is new in
the logs, and stops a session that has passed a budget or a limit, or is in a
loop. Subagents' spend counts. No server is needed; with GASTO_URL set, that
server's budgets and limits are checked too.

Turn it on with: gasto setup claude --hook`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.hook(cmd.Context()) },
	})
}

// hookEvent is what Claude Code tells a hook.
type hookEvent struct {
	session
	Name      string `json:"hook_event_name"`
	Subagent  string `json:"agent_id"`
	Directory string `json:"cwd"`
	Prompt    string `json:"prompt"`
}

// hookAnswer is what it takes back. An empty one lets the session go on.
type hookAnswer struct {
	Continue   *bool             `json:"continue,omitempty"`
	StopReason string            `json:"stopReason,omitempty"`
	Decision   string            `json:"decision,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	Specific   map[string]string `json:"hookSpecificOutput,omitempty"`
	// Warning is shown to the user, and stops nothing.
	Warning string `json:"systemMessage,omitempty"`
}

func (a *app) hook(ctx context.Context) error {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return usageError("this command is for Claude Code to run; `gasto setup claude --hook` has it do so")
	}
	// A wait for another process's write cannot be cancelled, and loses nothing if it is cut.
	defer time.AfterFunc(hookPatience, func() {
		fmt.Fprintln(os.Stderr, unchecked+"the logs or the database took too long; run `gasto` once to see why")
		os.Exit(exitFailed)
	}).Stop()

	var event hookEvent
	var answer hookAnswer
	if err := json.NewDecoder(io.LimitReader(os.Stdin, maxSessionBytes)).Decode(&event); err != nil || event.ID == "" {
		return a.writeJSON(hookAnswer{Warning: unchecked + "standard input is not the JSON that Claude Code sends"})
	}
	refusal, err := a.askFor(ctx, &event)
	switch {
	case refusal != nil:
		answer = event.stop("gasto: " + refusal.Error())
	case err != nil:
		answer.Warning = unchecked + err.Error()
	case len(a.local.Unreadable) > 0:
		answer.Warning = "gasto: budgets and limits miss the spend in " + a.local.Unreadable[0].String()
	}
	return a.writeJSON(answer)
}

func (a *app) askFor(ctx context.Context, event *hookEvent) (refusal *limit.Refusal, err error) {
	if err := a.open(ctx); err != nil {
		return nil, err
	}
	if a.local, err = a.read(ctx, event.places()); err != nil {
		return nil, err
	}
	q := ledger.Question{
		Session:  spend.RunKey{Client: spend.ClaudeCode, ID: spend.Name(event.ID)},
		Subagent: spend.Name(event.Subagent),
		Labels:   spend.Labels{spend.Client: spend.ClaudeCode, spend.Agent: spend.ClaudeCode, spend.Project: source.Project(event.Directory)},
		// The news that a background task has ended comes as a prompt too.
		PersonSpoke: event.Name == "UserPromptSubmit" && event.Subagent == "" && !strings.HasPrefix(event.Prompt, "<task-notification>"),
	}
	switch refusal, err = a.Ledger.Runs().Ask(ctx, spend.DefaultWorkspace, q); {
	case !hasTeam():
	case refusal != nil && refusal.Lift != "":
		refusal.Lift = "GASTO_URL= " + refusal.Lift // it is this machine's, and not the server's
	case refusal == nil && err == nil:
		return a.askTeam(ctx, q)
	}
	return refusal, err
}

// askTeam has the server judge a session, once it has the session's latest calls.
func (a *app) askTeam(ctx context.Context, q ledger.Question) (*limit.Refusal, error) {
	server, err := teamServer()
	if err != nil {
		return nil, err
	}
	pushing, stop := context.WithTimeout(ctx, teamPatience)
	defer stop()
	// A budget may be spent whatever this session adds, so the question is still worth asking.
	pushed, unsent := a.Sync.Push(pushing, server, teamsync.PushOptions{Session: q.Session})
	if unsent == nil && len(pushed.Refused) > 0 {
		unsent = fmt.Errorf("the server refuses run %s: %s", pushed.Refused[0].ID, pushed.Refused[0].Reason)
	}
	asking, stop := context.WithTimeout(ctx, teamPatience)
	defer stop()
	refusal, err := server.Ask(asking, q)
	if refusal != nil && refusal.Lift != "" {
		refusal.Message += " This comes from the team's server, where only an admin can lift it."
	}
	return refusal, cmp.Or(err, unsent)
}

// stop returns the answer that ends the spending. Before a tool it takes two
// parts: with only a denial the model goes on, and with only a stop the tool runs.
func (e *hookEvent) stop(reason string) hookAnswer {
	if e.Name == "UserPromptSubmit" {
		return hookAnswer{Decision: "block", Reason: reason}
	}
	answer := hookAnswer{Continue: new(false), StopReason: reason}
	if e.Name == "PreToolUse" {
		answer.Specific = map[string]string{"hookEventName": e.Name, "permissionDecision": "deny", "permissionDecisionReason": reason}
	}
	return answer
}

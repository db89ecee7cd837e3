package merge

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maskedAgent is what Claude Code's telemetry calls every agent of a user's own.
const maskedAgent = "custom"

const (
	// LoginAttribute keeps a run's login name, once telemetry has named its user.
	LoginAttribute = "login"
	// senderAttribute has the name of the key that a report came with.
	senderAttribute = "key"
)

// declaredAgent returns the agent that labels name, unless that is one of the
// words with which a client stands in for a name.
func declaredAgent(labels *spend.Labels) string {
	switch agent := labels[spend.Agent]; agent {
	case spend.ClaudeCode, spend.Codex, spend.GeminiCLI, spend.PurposeSubagent, maskedAgent, "third-party":
		return ""
	default:
		return agent
	}
}

// Run adds a report of a run to what is known. The later of the two says how
// the run stands, and the better informed what it is. Reading an older part of
// a log again changes nothing.
func Run(known, report spend.Run) spend.Run {
	if known.Managed && !report.Managed {
		known.Ended = max(known.Ended, report.Ended)
		known.HiddenKnown = known.HiddenKnown || report.HiddenKnown
		return known
	}
	older, later := known, report
	if report.Ended < known.Ended {
		older, later = report, known
	}
	run, other := later, older
	if insight(&older) > insight(&later) {
		run, other = older, later
	}

	run.State = later.State
	run.ErrorCode = later.ErrorCode
	run.Ended = later.Ended
	if later.State == "" {
		run.State, run.ErrorCode = older.State, older.ErrorCode
		// Other sources run a little ahead of a log. Were the run dated by
		// them, the log's last word on its state would pass for an old one.
		if older.Born != 0 && later.Born == 0 && later.Ended.Sub(older.Ended) < spend.IdleAfter {
			run.Ended = older.Ended
		}
	}
	run.Born, run.Started = spend.Earliest(run.Born, other.Born), spend.Earliest(run.Started, other.Started)
	run.HiddenKnown = run.HiddenKnown || other.HiddenKnown
	describe(&run, &other)
	return run
}

// insight ranks what reports know of a run. Its own log knows most, and one
// that names a parent more than one that may only have missed it.
func insight(r *spend.Run) int {
	switch {
	case r.Born != 0:
		return 2
	case r.Parent.ID != "":
		return 1
	}
	return 0
}

// describe fills in what only the other report knows.
func describe(run, other *spend.Run) {
	// A subagent hangs from its session until a source names its true parent.
	if run.Parent.ID == "" || run.Parent.Scope == "" && other.Parent.Scope != "" {
		run.Parent = other.Parent
	}
	if run.Parent == run.RunKey {
		run.Parent = spend.RunKey{}
	}
	run.Origin = cmp.Or(run.Origin, other.Origin)

	// A log that does not say whether a person was there takes its run for a chat.
	if run.Trigger == "" || run.Trigger == spend.Chat && run.Labels[spend.Mode] == "" && other.Trigger == spend.Automation {
		run.Trigger = other.Trigger
	}
	run.Labels[spend.Agent] = cmp.Or(declaredAgent(&run.Labels), declaredAgent(&other.Labels), run.Labels[spend.Agent])
	takePayer(run, other)
	run.Labels = run.Labels.Or(other.Labels)
}

// takePayer adds what the other report knows of who pays. A log knows only a
// login name and a folder, and gives way to a source that names the user.
func takePayer(run, other *spend.Run) {
	if login, user := run.Labels[spend.User], other.Labels[spend.User]; differ(login, user) && byLogin(run) && !byLogin(other) {
		run.Labels[spend.User] = user
		run.Labels[spend.Project] = cmp.Or(other.Labels[spend.Project], run.Labels[spend.Project])
		run.Labels.Set(LoginAttribute, login)
	}
	addAttributes(&run.Labels, &other.Labels)
}

func addAttributes(labels, from *spend.Labels) {
	own := spend.Labels{spend.Attributes: labels[spend.Attributes]}
	labels[spend.Attributes] = own.Within(from)[spend.Attributes]
}

// Inherit returns the labels of a client's subagent, with the payer of the run
// above it. Telemetry may name a session's user before, after or without naming
// that of each subagent.
func Inherit(child, parent *spend.Run) spend.Labels {
	if !spend.IsCodingClient(child.Client) || child.Client != parent.Client {
		return child.Labels
	}
	heir, payer := *child, *parent
	if byLogin(parent) { // so that it is not taken for a name that was declared
		payer.Labels[spend.User] = ""
	}
	takePayer(&heir, &payer)
	heir.Labels[spend.User] = cmp.Or(heir.Labels[spend.User], payer.Labels[spend.User])
	return heir.Labels
}

// LoginName returns the name that the run's log knows its user by, if it has a log.
func LoginName(r *spend.Run) string {
	if byLogin(r) {
		return r.Labels[spend.User]
	}
	return r.Labels.Get(LoginAttribute)
}

func byLogin(r *spend.Run) bool {
	return r.Born != 0 && attribute(r.Labels[spend.Attributes], LoginAttribute) == ""
}

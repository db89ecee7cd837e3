package otlp

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// titlePurpose is Codex's word for the call that names a thread.
const titlePurpose = "thread_title"

func (r *eventReader) codex(e *event) error {
	switch e.name {
	case "codex.sse_event":
		if e.kind == "response.completed" && e.counted {
			return r.codexResponse(e)
		}
	case "codex.agent_communication":
		if e.kind == "spawn" && e.agent != "" && e.parentAgent != "" {
			child := spend.RunKey{Client: spend.Codex, ID: spend.Name(e.agent)}
			parent := spend.RunKey{Client: spend.Codex, ID: spend.Name(e.parentAgent)}
			r.runs.child(child, parent, spend.PurposeSubagent).Labels[spend.Purpose] = spend.PurposeSubagent
		}
	case "codex.conversation_starts":
		// No event names a title's thread. It is the one in the terminal that can
		// change nothing, ask nobody and reach no server, not even the terminal's own.
		if e.origin == "codex-tui" && e.sandbox == "read-only" && e.approval == "never" && e.mcpServer == "" {
			r.titling = e.session
		}
	}
	return nil
}

// codexResponse leaves it to the run to say whether a call is a subagent's: a
// response does not, and the spawn may come in another delivery.
func (r *eventReader) codexResponse(e *event) error {
	// Its tool_token_count is the total, and adds nothing.
	s, err := r.call(spend.Codex, "", inclusive(e.input, e.read, e.written, e.output))
	if err != nil {
		return err
	}
	s.Labels[spend.ClientVersion], s.Labels[spend.Mode] = r.from.version, spend.Interactive
	if strings.Contains(e.origin, "exec") || strings.Contains(e.origin, "sdk") {
		s.Labels[spend.Mode] = spend.Automated
	}
	s.Service.SetTier(e.tier)
	if r.titling == s.Run.ID {
		s.Labels[spend.Purpose], r.titling = titlePurpose, ""
	}
	if r.runs.of(s.Run).Parent.ID == "" {
		r.session(s.Run, s.Labels[spend.Mode]).Labels[spend.Purpose] = spend.PurposeMain
	}
	return nil
}

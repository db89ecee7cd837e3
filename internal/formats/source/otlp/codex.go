package otlp

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// titlePurpose is the purpose that Codex gives to the call that writes a thread's title.
const titlePurpose = "thread_title"

var codexEvents = eventFormat{client: spend.Codex, prefix: "codex", read: (*eventReader).codex, sent: sentByCodex}

func sentByCodex(scope, service string) bool {
	switch strings.ReplaceAll(service, "-", "_") {
	case "codex", "codex_exec", "codex_cli_rs", "codex_tui", "codex_app_server", "codex_mcp_server",
		"codex_vscode", "codex_sdk_ts":
		return true
	}
	return strings.HasPrefix(scope, "codex_otel")
}

func (r *eventReader) codex(e *event) error {
	switch e.name {
	case "codex.sse_event":
		if e.kind == "response.completed" && e.counted {
			return r.codexResponse(e)
		}
	case "codex.agent_communication":
		if e.kind == "spawn" && e.agent != "" && e.parentAgent != "" {
			child := spend.RunKey{Client: spend.Codex, ID: spend.CleanName(e.agent)}
			parent := spend.RunKey{Client: spend.Codex, ID: spend.CleanName(e.parentAgent)}
			run := r.runs.child(child, parent, spend.PurposeSubagent)
			run.Labels[spend.Purpose] = spend.PurposeSubagent
		}
	case "codex.conversation_starts":
		// No event identifies the thread that writes a title. It is recognised as the terminal's
		// thread that is read-only, asks for no approvals and has no MCP server, not even the terminal's own.
		if e.origin == "codex-tui" && e.sandbox == "read-only" && e.approval == "never" && e.mcpServer == "" {
			r.titleThread = e.session
		}
	}
	return nil
}

// codexResponse reads a completed response. Whether it is a subagent's call is left to
// the run, as the event does not say, and the spawn event may come in another delivery.
func (r *eventReader) codexResponse(e *event) error {
	// Its tool_token_count is the total, and adds nothing.
	s, err := r.addCall(spend.Codex, "", splitInput(e.input, e.read, e.written, e.output))
	if err != nil {
		return err
	}
	s.Labels[spend.ClientVersion] = r.from.version
	s.Labels[spend.Mode] = spend.Interactive
	if strings.Contains(e.origin, "exec") || strings.Contains(e.origin, "sdk") {
		s.Labels[spend.Mode] = spend.Automated
	}
	s.Service.SetTier(e.tier)
	if r.titleThread == s.Run.ID {
		s.Labels[spend.Purpose] = titlePurpose
		r.titleThread = ""
	}
	if r.runs.of(s.Run).Parent.ID == "" {
		run := r.reportSession(s.Run, s.Labels[spend.Mode])
		run.Labels[spend.Purpose] = spend.PurposeMain
	}
	return nil
}

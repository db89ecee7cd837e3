package registry

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

func TestCallerOf(t *testing.T) {
	const claude = "User-Agent: claude-cli/2.1.358 (external, sdk-cli)|X-Claude-Code-Session-Id: s"
	const codex = "User-Agent: codex-tui/0.177.4 (Debian)|Originator: codex-tui|Session-Id: s"
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	session := spend.RunKey{Client: spend.ClaudeCode, ID: "s"}
	agent := func(id string) spend.RunKey { return spend.RunKey{Client: spend.ClaudeCode, Scope: "s", ID: id} }
	thread := func(id string) spend.RunKey { return spend.RunKey{Client: spend.Codex, ID: id} }
	turn, side := wire.Request{Tools: 9, Messages: 1}, wire.Request{Messages: 1}
	for _, c := range []struct {
		header  string
		request wire.Request
		want    wire.Caller
	}{
		{"User-Agent: curl/8", turn, wire.Caller{}},
		{"Traceparent: 00-" + trace + "-00f067aa0ba902b7-01", turn, wire.Caller{Trace: trace}},
		{"Traceparent: 01-" + trace + "-00f067aa0ba902b7-01-more", turn, wire.Caller{Trace: trace}},
		{"Traceparent: 00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01", turn, wire.Caller{}},
		{"Traceparent: 00-" + trace, turn, wire.Caller{}},
		{claude, turn, wire.Caller{Run: session, Agent: "claude-code", Purpose: "main"}},
		{claude + "|X-Claude-Code-Request-Class: compaction", turn, wire.Caller{Run: session, Agent: "claude-code", Purpose: "compact"}},
		{claude + "|X-Claude-Code-Request-Class: auxiliary", turn, wire.Caller{Run: session, Agent: "claude-code", Purpose: "auxiliary"}},
		{claude + "|X-Claude-Code-Agent-Id: a", side, wire.Caller{Run: agent("a"), Parent: session, Purpose: "agent_summary"}},
		{claude + "|X-Claude-Code-Agent-Id: b|X-Claude-Code-Parent-Agent-Id: a|X-Claude-Code-Agent-Type: Explore", turn,
			wire.Caller{Run: agent("b"), Parent: agent("a"), Agent: "Explore", Purpose: "subagent"}},
		{codex + `|Thread-Id: s|X-Codex-Turn-Metadata: {"request_kind":"compaction","workspaces":{"/work/shop":{}}}`, turn,
			wire.Caller{Run: thread("s"), Agent: "codex", Purpose: "compact", Directory: "/work/shop"}},
		{codex + "|Thread-Id: t|X-Codex-Parent-Thread-Id: s", turn, wire.Caller{Run: thread("t"), Parent: thread("s"), Agent: "subagent", Purpose: "subagent"}},
		{"User-Agent: GeminiCLI-tui/0.72.0/gemini-3.1-pro (linux)", wire.Request{Purpose: "utility_router"},
			wire.Caller{Client: spend.GeminiCLI, Version: "0.72.0", Agent: "gemini-cli", Purpose: "utility_router"}},
	} {
		header := http.Header{}
		for line := range strings.SplitSeq(c.header, "|") {
			name, value, _ := strings.Cut(line, ": ")
			header.Set(name, value)
		}
		switch want := &c.want; want.Run.Client {
		case spend.ClaudeCode:
			want.Client, want.Version, want.Session, want.Mode = spend.ClaudeCode, "2.1.358", "s", spend.Automated
		case spend.Codex:
			want.Client, want.Version, want.Session, want.Mode = spend.Codex, "0.177.4", "s", spend.Interactive
		}
		if got := CallerOf(header, &c.request); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.header, got, c.want)
		}
	}
}

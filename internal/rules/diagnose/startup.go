package diagnose

import (
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// leanStartup is a coding client as it is installed, with a page or two of
	// instructions. A start-up prompt is heavy from heavyStartup on.
	leanStartup  = 25_000
	heavyStartup = 40_000
	// Where the source does not show the first message, a large first prompt may
	// be a large task. This many runs that open alike show that it is not.
	minAlikeOpenings = 3
)

// findStartup cuts a heavy start-up prompt to a lean one. Tokens is its size,
// and Count how far the run alone proves it.
func findStartup(e *Examiner) (*Cause, replay.Plan) {
	size := e.run.Startup
	first := slices.IndexFunc(e.run.Calls, func(c replay.Call) bool { return c.Turn })
	if size < heavyStartup || first < 0 {
		return nil, replay.Plan{}
	}
	cause := &Cause{Count: 1, Tokens: size}
	if e.run.Shaped {
		cause.Count = minAlikeOpenings
	}
	e.mark(StartupOverhead, first, 0, func() string { return tokens(size) + " come before the first word" })
	if parts := e.run.Calls[first].Shape.Startup; parts != nil {
		rest := size
		add := func(name string, bytes int64) {
			if part := min(bytes/replay.BytesPerToken, rest); part > 0 {
				rest -= part
				cause.Details.add(Detail{Name: name, Count: 1, Tokens: part})
			}
		}
		add("system prompt", parts.SystemBytes)
		add("tools", parts.ToolBytes)
		for _, server := range parts.MCPServers {
			add("MCP server "+server.Name, server.Bytes)
		}
		add("instructions and the rest", rest*replay.BytesPerToken)
	}
	return cause, replay.Plan{StartupCut: size - leanStartup}
}

func confirmStartup(cases []runCause, _ []*Profile) []runCause {
	type opening struct {
		agent, project string
		size           int64
	}
	const alikeTokens = 10_000
	return confirmGroups(cases, minAlikeOpenings, func(c runCause) opening {
		return opening{c.run.agent(), c.run.Labels[spend.Project], c.Tokens / alikeTokens}
	})
}

func describeStartup(f *Finding, cases []runCause, _ []*Profile) {
	sizes := make([]int64, len(cases))
	for i, c := range cases {
		sizes[i] = c.Tokens
	}
	for i := range f.Details { // a part's size is worth knowing for one prompt, not summed
		part := &f.Details[i]
		part.Tokens = part.Tokens / part.Count
		part.Count = 0
	}
	f.Details.sort()
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("%s began with about %s before the first word, and sent them again on every call.",
		several(len(cases), "run"), tokens(median(sizes)))
	f.Assumptions = fmt.Sprintf("The start-up prompt is the first prompt less its message. It is cut to %s, about that of a client as installed.", tokens(leanStartup))
	f.Cure = cures{
		claudeCode: "See what fills it with /context. Turn off the MCP servers, plugins and skills that the project does not use, and shorten CLAUDE.md.",
		codex:      "Turn off the MCP servers that the project does not use in config.toml, and shorten AGENTS.md.",
		geminiCLI:  "Turn off the MCP servers and extensions that the project does not use, and shorten GEMINI.md.",
		author:     "Give the agent only the tools that its task needs, and let it fetch reference text when it wants it.",
	}.fitting(cases)
}

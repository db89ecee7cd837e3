package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Caller is what a coding agent's request headers say about it. For any other program
// only Trace is set. Keys and labels match those in the client's logs and telemetry.
type Caller struct {
	Client, Version string
	// Session is the id of the root run. Gemini CLI sends none, and no Run.
	Session     string
	Run, Parent spend.RunKey

	// Agent is the type of agent that Run is, if the request says.
	Agent         string
	Purpose, Mode string
	// Directory is the client's working directory. source.Project derives the project from it.
	Directory string
	// Trace is the id of the trace that another program's request is part of.
	Trace string
}

// purposeAuxiliary is the purpose of a side call about which nothing more is known.
const purposeAuxiliary = "auxiliary"

// ClientOf returns the client that sent header, or "".
func ClientOf(header http.Header) string {
	switch agent := header.Get("User-Agent"); {
	case strings.HasPrefix(agent, "claude-cli/") || header.Get("X-Claude-Code-Session-Id") != "":
		return spend.ClaudeCode
	case strings.HasPrefix(agent, "codex") || header.Get("X-Codex-Turn-Metadata") != "":
		return spend.Codex
	case strings.HasPrefix(agent, "GeminiCLI"):
		return spend.GeminiCLI
	}
	return ""
}

// CallerOf reads a request's headers. If they do not give the call's purpose,
// it is inferred from the body.
func CallerOf(header http.Header, request *Request) Caller {
	c := Caller{Client: ClientOf(header)}
	switch c.Client {
	case "":
		return Caller{Trace: traceID(header.Get("Traceparent"))}
	case spend.ClaudeCode:
		c.readClaudeCode(header, request)
	case spend.Codex:
		c.readCodex(header)
	case spend.GeminiCLI:
		c.Purpose = request.Purpose
	}

	product, _, _ := strings.Cut(header.Get("User-Agent"), " ")
	_, version, _ := strings.Cut(product, "/")
	version, _, _ = strings.Cut(version, "/") // Gemini CLI adds its model
	c.Version = spend.Name(version)
	if c.Parent.ID != "" {
		c.Purpose = cmp.Or(c.Purpose, spend.PurposeSubagent)
	} else {
		c.Purpose = cmp.Or(c.Purpose, spend.PurposeMain)
		c.Agent = c.Client
	}
	return c
}

// traceparent is the header of W3C Trace Context. A later version may add fields.
var traceparent = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)

// traceID returns the trace id in a traceparent header, or "" if the header is
// invalid, as the standard requires.
func traceID(header string) string {
	fields := traceparent.FindStringSubmatch(header)
	if fields == nil {
		return ""
	}
	version := fields[1]
	trace := fields[2]
	parent := fields[3]
	extraFields := fields[4]
	badVersion := version == "ff" || version == "00" && extraFields != ""
	if badVersion || strings.Trim(trace, "0") == "" || strings.Trim(parent, "0") == "" {
		return ""
	}
	return trace
}

func (c *Caller) readClaudeCode(header http.Header, request *Request) {
	c.Session = spend.Name(header.Get("X-Claude-Code-Session-Id"))
	key := func(agent string) spend.RunKey {
		if agent == "" {
			return spend.RunKey{Client: c.Client, ID: c.Session}
		}
		return spend.RunKey{Client: c.Client, Scope: c.Session, ID: spend.Name(agent)}
	}
	agent := header.Get("X-Claude-Code-Agent-Id")
	if c.Session != "" {
		c.Run = key(agent)
	}
	if c.Run.Scope != "" {
		c.Parent = key(header.Get("X-Claude-Code-Parent-Agent-Id"))
		c.Agent = spend.Name(header.Get("X-Claude-Code-Agent-Type"))
	}

	_, entrypoint, _ := strings.Cut(header.Get("User-Agent"), ", ")
	c.Mode = mode(strings.HasPrefix(entrypoint, "sdk") || strings.HasPrefix(entrypoint, "claude-code-github") ||
		strings.HasPrefix(entrypoint, "mcp"))
	c.Purpose = claudePurpose(header, request, agent != "")
}

// claudePurpose names a side call as Claude Code's telemetry does. The class
// headers come only where the user has turned them on.
func claudePurpose(header http.Header, request *Request, inSubagent bool) string {
	class := header.Get("X-Claude-Code-Request-Class")
	detail := header.Get("X-Claude-1p-Request-Class")
	summarises := detail == "summary-extraction" || class == "" && request.Tools == 0 && request.Messages == 1
	switch {
	case class == "compaction":
		return spend.PurposeCompact
	case class != "" && class != purposeAuxiliary:
		return ""
	case request.Tools == 1 && request.MaxWebSearches > 0:
		return "web_search_tool"
	case detail == "followup-generation":
		return "prompt_suggestion"
	case summarises && inSubagent:
		return "agent_summary"
	case summarises && class != "":
		return "generate_session_title"
	case summarises:
		return purposeAuxiliary
	}
	return class
}

func (c *Caller) readCodex(header http.Header) {
	key := func(thread string) spend.RunKey {
		if thread == "" {
			return spend.RunKey{}
		}
		return spend.RunKey{Client: c.Client, ID: spend.Name(thread)}
	}
	c.Session = spend.Name(cmp.Or(header.Get("Session-Id"), header.Get("Session_id"), header.Get("Thread-Id")))
	c.Run = key(cmp.Or(header.Get("Thread-Id"), c.Session))
	c.Parent = key(header.Get("X-Codex-Parent-Thread-Id"))
	if c.Parent.ID != "" {
		c.Agent = spend.PurposeSubagent
	}
	originator := header.Get("Originator")
	c.Mode = mode(strings.Contains(originator, "exec") || strings.Contains(originator, "sdk"))

	s := jsonscan.New([]byte(header.Get("X-Codex-Turn-Metadata")))
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "request_kind":
			if string(s.Escaped()) == "compaction" {
				c.Purpose = spend.PurposeCompact
			}
		case "thread_source":
			if string(s.Escaped()) == "thread_title" {
				c.Purpose = "thread_title"
			}
		case "workspaces":
			for workspaces := s.Object(); workspaces.Next(); {
				c.Directory = cmp.Or(c.Directory, string(jsonscan.Unescape(workspaces.Key)))
			}
		}
	}
}

func mode(automated bool) string {
	if automated {
		return spend.Automated
	}
	return spend.Interactive
}

// delegated reports whether the prompts in a request come from another agent.
func delegated(header http.Header) bool {
	return header.Get("X-Claude-Code-Agent-Id") != "" || header.Get("X-Codex-Parent-Thread-Id") != ""
}

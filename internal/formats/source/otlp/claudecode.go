package otlp

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

var claudeCodeEvents = eventFormat{
	client: spend.ClaudeCode, prefix: "claude_code", read: (*eventReader).claudeCode,
	sent: func(scope, service string) bool {
		return strings.HasPrefix(scope, "com.anthropic.claude_code") || service == spend.ClaudeCode
	},
}

// claudeCode reads an api_request event, or the api_refusal event that precedes it
// when the model refuses. Other events carry request ids too, but no usage.
func (r *eventReader) claudeCode(e *event) error {
	name := strings.TrimPrefix(e.name, "claude_code.")
	refused := name == "api_refusal" && strings.HasPrefix(e.requestID, "req_")
	if !refused && (name != "api_request" || !e.counted) {
		return nil
	}
	usage := spend.Usage{Input: e.input, CacheRead: e.read, CacheWrite1h: e.written1h, Output: e.output}
	usage.CacheWrite5m = max(e.written-usage.CacheWrite1h, 0)

	// A proxy may reuse a request id, and a retry may keep the id of its failed attempt.
	request := spend.CleanName(e.requestID)
	aborted := e.status == "failed" || e.status == "cancelled"
	if refused && e.fallbackHop == "true" {
		request += "#1" // the declined attempt, as logs and the gateway name it
	}
	var key string
	if strings.HasPrefix(request, "req_") && !aborted {
		key = request
	}
	s, err := r.addCall(spend.ClaudeCode, key, usage)
	if err != nil {
		return err
	}
	s.RequestID = request
	s.Service.Fast = e.tier == "fast"
	if aborted {
		s.Failed = true
		s.Quality = spend.Partial
	}

	if refused {
		s.Quality = spend.Guessed // it has no counts
		if e.fallbackHop == "true" {
			s.Quality = spend.Partial // and no other event will give them
		}
		s.Service.Decline(spend.CleanName(e.refusalCategory))
	}

	labels := &s.Labels
	labels[spend.Model] = strings.TrimSuffix(labels[spend.Model], "[1m]")
	labels[spend.ClientVersion] = r.from.version
	labels[spend.Purpose], labels[spend.Mode] = claudePurpose(e.purpose)
	labels[spend.Skill] = spend.CleanName(e.skill)
	labels[spend.Plugin] = spend.CleanName(e.plugin)
	labels[spend.MCPServer] = spend.CleanName(e.mcpServer)
	if e.cost > 0 {
		estimate := e.cost
		s.ClientEstimate = &estimate
	}
	inferUsageFromCost(s, e.splitsWrites)
	r.claudeRun(s, e)
	return nil
}

// claudeRun moves a call to its subagent, if it has one, and reports the runs.
func (r *eventReader) claudeRun(s *spend.Sighting, e *event) {
	session := s.Run
	r.reportSession(session, s.Labels[spend.Mode])

	builtIn, isBuiltIn := strings.CutPrefix(e.purpose, "agent:builtin:")
	agent := spend.CleanName(e.agentName)
	if agent == "" && isBuiltIn {
		agent = spend.CleanName(builtIn)
	}
	switch {
	case e.agent != "":
		// Label the run and not the call. Telemetry may mask the name, and a log can correct it on the run.
		s.Run = spend.RunKey{Client: spend.ClaudeCode, Scope: session.ID, ID: spend.CleanName(e.agent)}
		parent := session
		if e.parentAgent != "" {
			parent = spend.RunKey{Client: spend.ClaudeCode, Scope: session.ID, ID: spend.CleanName(e.parentAgent)}
			r.runs.child(parent, session, "")
		}
		r.runs.child(s.Run, parent, agent)
	case s.Labels[spend.Purpose] == spend.PurposeSubagent:
		s.Labels[spend.Agent] = cmp.Or(agent, spend.PurposeSubagent) // older versions send no agent id
	}
}

// claudePurpose returns what a query_source says of a call and of its session.
func claudePurpose(querySource string) (purpose, mode string) {
	switch word, _, _ := strings.Cut(querySource, ":"); word {
	case "repl_main_thread":
		return spend.PurposeMain, spend.Interactive
	case "sdk":
		return spend.PurposeMain, spend.Automated
	case "agent":
		return spend.PurposeSubagent, ""
	case "":
		return spend.PurposeMain, ""
	default:
		return spend.CleanName(querySource), ""
	}
}

package otlp

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

var geminiCLIEvents = eventFormat{
	client: spend.GeminiCLI, prefix: "gemini_cli", read: (*eventReader).geminiCLI,
	sent: func(scope, service string) bool { return scope == spend.GeminiCLI || service == spend.GeminiCLI },
}

func (r *eventReader) geminiCLI(e *event) error {
	switch e.name {
	case "gemini_cli.api_response":
		if e.counted {
			return r.geminiResponse(e)
		}
	case "gemini_cli.agent.start":
		if e.agent != "" && e.session != "" {
			r.runs.child(geminiRun(e.agent), geminiRun(e.session), spend.CleanName(e.agentName))
		}
	case "gen_ai.client.inference.operation.details":
		// This event follows a response and repeats its usage. Only this one has the response id.
		if n := len(r.Sightings); n > 0 && e.counted {
			s := r.Sightings[n-1]
			if s.Session == e.session && s.Usage.Prompt() == e.input && s.ResponseID == "" {
				s.ResponseID = spend.CleanName(e.responseID)
			}
		}
	}
	return nil
}

func geminiRun(id string) spend.RunKey {
	return spend.RunKey{Client: spend.GeminiCLI, ID: spend.CleanName(id)}
}

func (r *eventReader) geminiResponse(e *event) error {
	usage := splitInput(e.input, e.read, 0, e.output+e.thoughts)
	usage.Input += e.tool
	s, err := r.addCall(spend.GeminiCLI, "", usage)
	if err != nil {
		return err
	}
	switch e.interactive {
	case "true":
		s.Labels[spend.Mode] = spend.Interactive
	case "false":
		s.Labels[spend.Mode] = spend.Automated
	}
	r.reportSession(s.Run, s.Labels[spend.Mode])

	// A subagent's prompt id is AGENT#TURN. The session's own ids have several # signs, or none.
	purpose := spend.PurposeMain
	agent, turn, _ := strings.Cut(e.prompt, "#")
	if agent != "" && agent != e.session && turn != "" && turn[0] != '#' {
		r.runs.child(geminiRun(agent), s.Run, "")
		s.Run = geminiRun(agent)
		purpose = spend.PurposeSubagent
	}
	switch e.purpose {
	case "":
		s.Labels[spend.Purpose] = purpose
	case "utility_compressor":
		s.Labels[spend.Purpose] = spend.PurposeCompact
	default:
		s.Labels[spend.Purpose] = spend.CleanName(e.purpose)
	}
	return nil
}

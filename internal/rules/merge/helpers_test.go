package merge

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const allSources = spend.Logs | spend.Telemetry | spend.Gateway | spend.API | spend.Import

var noon = spend.InstantOf(time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC))

// merged returns the calls that sightings make, if they come in this order.
func merged(sightings ...spend.Sighting) []*spend.Call {
	set := NewSet(allSources, len(sightings))
	queue := slices.Clone(sightings)
	var calls []*spend.Call
	for i := 0; i < len(queue); i++ {
		s := new(queue[i])
		matches := set.Match(s)
		if call := set.Mispaired(s, matches); call != nil {
			for _, displaced := range Displace(call, s.Source) {
				queue = append(queue, *displaced)
			}
			matches = []*spend.Call{call}
		}
		if call := set.Add(s, matches); len(matches) == 0 {
			calls = append(calls, call)
		}
	}
	return slices.DeleteFunc(calls, (*spend.Call).Removed)
}

// payer is a key, with the labels that its calls have.
type payer struct {
	key, user, project string
	bound              bool
}

// sighting returns a source's sighting of one of the payer's calls.
func (p payer) sighting(source spend.Source, name string, at spend.Instant, usage spend.Usage) spend.Sighting {
	s := spend.Sighting{Source: source, Key: fmt.Sprint(p.key, source, name, "/1"), At: at, Usage: usage}
	s.Run = spend.RunKey{ID: s.Key}
	s.Labels = spend.Labels{spend.Model: "gpt-4.1", spend.User: p.user, spend.Project: p.project, spend.Attributes: "key=" + p.key}
	switch s.Reporter = spend.ByAgent; source {
	case spend.Gateway:
		s.Reporter = spend.ByGateway
	case spend.Telemetry:
		s.Span = &spend.Span{Instrument: "library"}
	}
	if p.bound {
		s.Reporter += spend.BoundSuffix
	}
	return s
}

// logLine returns a sighting from the log of a root run.
func logLine(run, key string, output int64) spend.Sighting {
	return spend.Sighting{
		Source: spend.Logs, Key: key, Run: sessionKey(run), Session: run, Born: noon, At: noon,
		Labels: spend.Labels{spend.Model: "gpt-4.1"}, Usage: spend.Usage{Input: 1000, Output: output},
	}
}

func sessionKey(id string) spend.RunKey { return spend.RunKey{Client: spend.ClaudeCode, ID: id} }

// onlyCall merges sightings that must make one call, and returns it.
func onlyCall(t *testing.T, sightings ...spend.Sighting) *spend.Call {
	t.Helper()
	calls := merged(sightings...)
	if len(calls) != 1 {
		t.Fatalf("%d calls, want one", len(calls))
	}
	return calls[0]
}

// outputsOf returns each call's output tokens, the lowest first.
func outputsOf(calls []*spend.Call) (outputs []int64) {
	for _, call := range calls {
		outputs = append(outputs, call.Usage.Output)
	}
	slices.Sort(outputs)
	return outputs
}

// reportOfRequest returns a source's sighting of the request req_1, in a run that is named after the source.
func reportOfRequest(source spend.Source, output int64) spend.Sighting {
	return spend.Sighting{
		Source: source, Key: "req_1", RequestID: "req_1", Session: "s", Run: sessionKey(source.String()), At: noon,
		Labels: spend.Labels{spend.Model: "gpt-4.1"}, Usage: spend.Usage{Input: 1000, Output: output},
	}
}

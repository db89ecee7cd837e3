package otlp

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// remoteParent is the flag of a span whose parent is in another process.
const remoteParent = 0x200

var errNoSpanID = errors.New("a span with usage has no trace id or no span id, so it cannot be told from a repeat")

// Traces reads the spans of any program but the three clients, whose spans
// repeat their events. Every span becomes a sighting with a node, for package
// trace to make calls and runs of. A span with no time is dated now.
func Traces(traces ptrace.Traces, now spend.Instant) Delivery {
	r := spanReader{now: now}
	for _, group := range traces.ResourceSpans().All() {
		from := newResource(group.Resource())
		for _, scope := range group.ScopeSpans().All() {
			name := safeName(scope.Scope().Name())
			client := from.client(name)
			r.heardBesideLogs(client, from)
			if client != "" {
				continue
			}
			for _, sent := range scope.Spans().All() {
				r.read(&span{Span: sent, from: from, scope: name})
			}
		}
	}
	return r.Delivery
}

type spanReader struct {
	Delivery
	now spend.Instant
}

func (r *spanReader) read(s *span) {
	s.decode()
	ended := cmp.Or(instant(s.EndTimestamp()), instant(s.StartTimestamp()), r.now)
	at, err := notAhead(ended, r.now)
	if s.TraceID().IsEmpty() || s.SpanID().IsEmpty() {
		err = errNoSpanID
	}
	if s.role.IsCall() && cmp.Or(err, s.err) != nil {
		r.reject(cmp.Or(err, s.err))
		return
	}
	if err != nil {
		return
	}

	sighting := s.sighting(at)
	// A start that is weeks before the end was never set, or is in another unit.
	if lasted := int64(ended - instant(s.StartTimestamp())); lasted > 0 && lasted <= math.MaxInt32 {
		sighting.DurationMillis = lasted
	}
	r.Sightings = append(r.Sightings, sighting)
	switch s.role {
	case spend.CallSpan, spend.SideCallSpan:
		s.addCall(sighting)
		r.advise(s.from.service, sighting)
		r.addSteps(s, sighting)
	case spend.AgentSpan:
		s.addAgentUsage(sighting)
	case spend.ToolSpan:
		sighting.Shape = s.toolShape(sighting)
	default:
	}
}

// sighting returns what any span says: where it is, and whose work it was.
func (s *span) sighting(at spend.Instant) *spend.Sighting {
	trace := s.TraceID().String()
	node := &spend.Node{Parent: s.ParentSpanID().String(), Role: s.role}
	node.Outermost = node.Parent == "" || s.Flags()&remoteParent != 0
	if s.role == spend.AgentSpan || s.role == spend.ChainSpan {
		node.Name = safeName(cmp.Or(s.agent, s.ownName()))
	}
	sighting := &spend.Sighting{
		Source: spend.Telemetry, Key: trace + "/" + s.SpanID().String(), Run: spend.TraceRun(trace), At: at,
		Labels: s.from.labelsWith(s.declared.dimensions), Failed: s.failed(), Span: &spend.Span{Node: node},
	}
	if conversation := cmp.Or(s.conversation, s.declared.conversation); conversation != "" {
		sighting.Run = spend.RunKey{Client: s.from.service, ID: safeName(conversation)}
		node.InConversation = true
	}
	labels := &sighting.Labels
	labels[spend.Client], labels[spend.ClientVersion] = s.from.service, s.from.version
	labels[spend.User] = cmp.Or(safeName(cmp.Or(s.user, s.declared.user)), labels[spend.User])
	labels[spend.Agent] = safeName(s.agent)
	return sighting
}

// addCall adds what the span says of its request to a model.
func (s *span) addCall(call *spend.Sighting) {
	model := safeName(s.modelName())
	call.Labels[spend.Model], call.Labels[spend.Provider] = model, providerName(safeName(s.provider))
	model = strings.ToLower(model)
	call.RequestID = spend.Name(s.request)
	call.ResponseID = cmp.Or(s.providerID(s.response, model), s.providerID(s.answer.id, model))

	call.Span.Instrument = s.scope
	call.Usage, call.Span.Lacks = s.usage(model)
	call.Service = s.service
	call.Service.Regional = s.regional()
	call.Service.SetTier(cmp.Or(s.tier, s.answer.tier))
	if own := s.answer.native; own != nil {
		call.Service = call.Service.Or(own.Service)
		call.Billed = own.Billed
		call.Labels[spend.Model] = cmp.Or(own.Model, call.Labels[spend.Model])
	}
	refused := s.stopReason == "refusal" && call.Usage.Output == 0
	if refused {
		call.Service.Decline(s.refusalCategory)
	}
	if s.cost > 0 {
		estimate := s.cost
		call.ClientEstimate = &estimate
	}
	call.Quality = qualityOf(call)
	if refused && s.refusalCategory == "" {
		call.Quality = spend.Partial // it is taken to be free, and some categories are not
	}
}

// addAgentUsage adds an agent's own counts, for the case that its calls have no spans.
func (s *span) addAgentUsage(total *spend.Sighting) {
	counted := !s.counts.empty() && s.modelName() != ""
	if s.err != nil || !counted && s.cost == 0 {
		return
	}
	s.addCall(total)
	if s.response == "" {
		total.Kind = spend.Summed
	}
	// Its calls may have gone to other models than the one that it names.
	total.Quality = spend.Guessed
	// Claude's Agent SDK runs Claude Code, whose calls may come in any other way too.
	if strings.Contains(strings.ReplaceAll(s.scope, "_", "-"), "claude-agent-sdk") && s.conversation != "" && s.cost > 0 {
		total.Labels[spend.Agent], total.Span.Node = total.Span.Node.Name, nil
		asStatedCost(total, safeName(s.conversation))
	}
}

// addSteps adds what Anthropic bills beside an answer's own counts, such as the
// summary that it wrote on the way.
func (r *spanReader) addSteps(s *span, call *spend.Sighting) {
	var steps []wire.Step
	if s.answer.native != nil {
		steps = s.answer.native.Extra
	} else if c := &s.counts; c.compactionInput+c.compactionOutput > 0 {
		steps = []wire.Step{{Purpose: spend.PurposeCompact, Usage: spend.Usage{Input: c.compactionInput, Output: c.compactionOutput}}}
	}
	for i, step := range steps {
		node := *call.Span.Node
		node.Role = spend.SideCallSpan
		sighting := step.Sighting(call, i)
		sighting.Span = &spend.Span{Instrument: s.scope, Node: &node}
		// The attributes give a compaction's prompt as one count, however much was cached.
		if s.answer.native == nil && s.counts.cached() > 0 {
			sighting.Span.Lacks = spend.LacksCacheRead | spend.LacksCacheWrite
			sighting.Quality = spend.Guessed
		}
		r.Sightings = append(r.Sightings, sighting)
	}
}

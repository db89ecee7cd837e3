// Package otlp reads OpenTelemetry: the events of Claude Code, Codex and Gemini
// CLI, and the GenAI spans of any other program. It picks out counts, ids and
// names by their keys, so nothing that was said gets any further.
package otlp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSenders bounds the clients that one delivery names.
const maxSenders = 32

// Delivery is what one request held.
type Delivery struct {
	spend.Batch

	// Rejected counts the records that told of a call and could not be read,
	// and Reason says what was wrong with the first. It quotes nothing.
	Rejected int64
	Reason   string

	// Clients has everyone who sent anything: the three clients by their own
	// names, and other programs by their service's.
	Clients []string
	// NeedLogs has those of the three clients that sent metrics or spans, from
	// which no call is ever counted. Unless they send logs too, they are unseen.
	NeedLogs []string
	// Advice says how to get the counts that some senders' spans lack.
	Advice []Advice
}

// Advice is for one sender and one kind of lack, which Topic names.
type Advice struct{ Sender, Topic, Text string }

func (d *Delivery) advise(sender string, call *spend.Sighting) {
	if call.Quality == spend.Final || !slices.Contains(d.Clients, sender) {
		return
	}
	topic, text := adviceFor(call.Lacks())
	if !slices.ContainsFunc(d.Advice, func(a Advice) bool { return a.Sender == sender && a.Topic == topic }) {
		d.Advice = append(d.Advice, Advice{sender, topic, "Spans of " + cmp.Or(call.Span.Instrument, "its instrumentation") + " " + text})
	}
}

func (d *Delivery) reject(err error) {
	d.Rejected++
	if d.Reason == "" {
		d.Reason = err.Error()
	}
}

func addSender(senders []string, name string) []string {
	if name == "" || len(senders) == maxSenders || slices.Contains(senders, name) {
		return senders
	}
	return append(senders, name)
}

// heardBesideLogs notes the sender of metrics or spans, given the client that it is, if any.
func (d *Delivery) heardBesideLogs(client string, from *resource) {
	if client == "" {
		d.Clients = addSender(d.Clients, from.service)
		return
	}
	d.Clients, d.NeedLogs = addSender(d.Clients, client), addSender(d.NeedLogs, client)
}

// clientOfName returns the client whose prefix the name of an event or metric has.
func clientOfName(name string) string {
	switch prefix, _, _ := strings.Cut(name, "."); prefix {
	case "claude_code":
		return spend.ClaudeCode
	case "codex":
		return spend.Codex
	case "gemini_cli":
		return spend.GeminiCLI
	}
	return ""
}

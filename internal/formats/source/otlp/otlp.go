// Package otlp turns OpenTelemetry data into sightings. It reads the log events of
// Claude Code, Codex and Gemini CLI, and the GenAI spans of any other program. It
// extracts only counts, ids, names and hashes, so prompts and answers go no further.
//
// Start with Decode, which calls Logs, Traces or Metrics. ReadFile reads the same
// requests from a file.
package otlp

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSenders bounds the clients that one delivery names.
const maxSenders = 32

// Delivery is the content of one export request.
type Delivery struct {
	spend.Batch

	// Rejected counts the records that described a call and could not be read.
	// Reason says what was wrong with the first, without quoting it.
	Rejected int64
	Reason   string

	// Clients lists every sender: coding agents by their client name, and other
	// programs by their service name.
	Clients []string
	// NeedLogs lists the coding agents that sent metrics or spans. Their calls are
	// counted only from log events, so they must send logs too.
	NeedLogs []string
	// Advice says how to get the counts that some senders' spans lack.
	Advice []Advice
}

// Advice tells one sender how to get a kind of missing count, which Topic names.
type Advice struct{ Sender, Topic, Text string }

func (d *Delivery) advise(sender string, call *spend.Sighting) {
	if call.Quality == spend.Final || !slices.Contains(d.Clients, sender) {
		return
	}
	topic, text := adviceFor(call.Lacks())
	if !slices.ContainsFunc(d.Advice, func(a Advice) bool { return a.Sender == sender && a.Topic == topic }) {
		instrument := cmp.Or(call.Span.Instrument, "its instrumentation")
		d.Advice = append(d.Advice, Advice{sender, topic, "Spans of " + instrument + " " + text})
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

// addNonLogSender records the sender of metrics or spans. The client is "" unless it is a coding agent.
func (d *Delivery) addNonLogSender(client string, from *resource) {
	if client == "" {
		d.Clients = addSender(d.Clients, from.service)
		return
	}
	d.Clients = addSender(d.Clients, client)
	d.NeedLogs = addSender(d.NeedLogs, client)
}

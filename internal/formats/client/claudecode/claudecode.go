// Package claudecode describes Claude Code and reads its transcripts.
// Start at Client, and for the reader at parser.Record.
package claudecode

import (
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Client is the descriptor of Claude Code.
var Client = &client.Client{
	ID:       spend.ClaudeCode,
	Title:    "Claude Code",
	Logs:     logs,
	Requests: requests,
	Traits: spend.Traits{
		LogsOmitSideCalls:         true,
		TelemetryNeedsLogEvents:   true,
		KeepsSessionTotal:         true,
		NeedsRequestID:            true,
		SwitchesModelOnBadRequest: true,
	},
	Setup: setup,
	Cures: cures,
}

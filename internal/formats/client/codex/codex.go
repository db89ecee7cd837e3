// Package codex describes Codex and reads its logs, which it calls rollouts.
// Start at Client, and for the reader at parser.Record.
package codex

import (
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Client is the descriptor of Codex.
var Client = &client.Client{
	ID:       spend.Codex,
	Title:    "Codex",
	Logs:     logs,
	Requests: requests,
	Traits: spend.Traits{
		LogsOmitSideCalls:       true,
		TelemetryNeedsLogEvents: true,
		TelemetryOmitsProvider:  true,
		RetriesUnlessBadRequest: true, // it sends a request six times on 402 or 403
	},
	Setup: setup,
	Cures: cures,
}

// Package geminicli describes Gemini CLI and reads its chats, as JSON Lines or
// as the single document of older versions. Start at Client, and for the reader
// at parser.Record.
package geminicli

import (
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Client is the descriptor of Gemini CLI.
var Client = &client.Client{
	ID:       spend.GeminiCLI,
	Title:    "Gemini CLI",
	Logs:     logs,
	Requests: requests,
	Traits: spend.Traits{
		LogsOmitSideCalls:       true,
		TelemetryNeedsLogEvents: true,
	},
	Setup: setup,
	Cures: cures,
}

// Package geminicli describes Gemini CLI and reads its logs. Start at Client.
package geminicli

import (
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Client is the descriptor of Gemini CLI.
var Client = &client.Client{
	ID:    spend.GeminiCLI,
	Title: "Gemini CLI",
	Traits: spend.Traits{
		LogsOmitSideCalls:       true,
		TelemetryNeedsLogEvents: true,
	},
	Setup: setup,
	Cures: cures,
}

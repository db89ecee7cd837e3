package webhook

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSlackRunes is the most text that Slack takes in one block.
const maxSlackRunes = 3000

// Message is an alert with the workspace that it belongs to.
type Message struct {
	Workspace string
	spend.Alert
}

func (m Message) encode(format Format) ([]byte, error) {
	if format == Slack {
		return json.Marshal(m.slack())
	}
	return json.Marshal(struct {
		ID        string      `json:"id"`
		Workspace string      `json:"workspace"`
		Key       string      `json:"key"`
		Kind      string      `json:"kind"`
		At        time.Time   `json:"at"`
		Summary   string      `json:"summary"`
		Cure      string      `json:"cure"`
		Cost      spend.Money `json:"usd,omitempty"`
	}{m.ID(), m.Workspace, m.Key, m.Kind, m.At.Time(), m.Summary, m.Cure, m.Cost})
}

// slack writes plain text throughout. Anyone who sends telemetry chooses the
// names in an alert, and must not be able to mention people or plant a link.
func (m Message) slack() map[string]any {
	plain := func(text string) map[string]any {
		return map[string]any{"type": "plain_text", "text": inert(text), "emoji": false}
	}
	blocks := []any{map[string]any{"type": "section", "text": plain(m.Summary)}}
	if m.Cure != "" {
		blocks = append(blocks, map[string]any{"type": "section", "text": plain(m.Cure)})
	}
	footer := strings.Join([]string{"gasto", m.Workspace, m.Kind, m.ID()}, " · ")
	return map[string]any{
		"text":   inert(m.Summary + " " + m.Cure), // for notifications, and for chats that know no blocks
		"blocks": append(blocks, map[string]any{"type": "context", "elements": []any{plain(footer)}}),
		"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	}
}

// inert escapes Slack's three control characters. A word joiner, which does not
// show, parts what other chats that take this format would read as a mention or a link.
func inert(text string) string {
	const joiner = "\u2060"
	text = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;",
		"@", "@"+joiner, "://", ":"+joiner+"//", "www.", "www"+joiner+".", "](", "]"+joiner+"(",
	).Replace(text)
	if runes := []rune(text); len(runes) > maxSlackRunes {
		return string(runes[:maxSlackRunes-1]) + "…"
	}
	return text
}

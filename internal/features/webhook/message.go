package webhook

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSlackRunes is the longest text that Slack accepts in one block.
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

// slack formats the alert as plain text only. Anyone who sends telemetry chooses the
// names in an alert, and must not be able to mention people or insert a link.
func (m Message) slack() map[string]any {
	plain := func(text string) map[string]any {
		return map[string]any{"type": "plain_text", "text": escapeForSlack(text), "emoji": false}
	}
	blocks := []any{map[string]any{"type": "section", "text": plain(m.Summary)}}
	if m.Cure != "" {
		blocks = append(blocks, map[string]any{"type": "section", "text": plain(m.Cure)})
	}
	footer := strings.Join([]string{"gasto", m.Workspace, m.Kind, m.ID()}, " · ")
	return map[string]any{
		"text":   escapeForSlack(m.Summary + " " + m.Cure), // for notifications, and for chat apps without blocks
		"blocks": append(blocks, map[string]any{"type": "context", "elements": []any{plain(footer)}}),
		"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	}
}

// escapeForSlack escapes Slack's three control characters. It also inserts an invisible word joiner
// into anything that other chat apps which accept this format would read as a mention or a link.
func escapeForSlack(text string) string {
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

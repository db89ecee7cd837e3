package setup

import (
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

// Difference is one line of a preview. It never shows a secret.
type Difference struct {
	Key string `json:"key"`
	// Before and After are empty where there is no value.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// redacted replaces the user's own text in a preview, since any of it may be a secret.
const redacted = "…"

// showGastoValue formats a value that gasto made. It redacts gasto's key, and any part
// that comes from the user's old value.
func showGastoValue(editor syntax.Editor, value, old any) string {
	return settings.ReplaceSecrets(editor.Format(redactOld(value, old)), "gasto_"+redacted)
}

func redactOld(value, old any) any {
	switch value := value.(type) {
	case string:
		// The other headers in a list are the user's, from the file or from the shell.
		header := settings.KeyHeader + ": " + settings.SecretIn(value)
		if value != header && strings.Contains(value, header) {
			return redacted + " " + header
		}
		if oldText, _ := old.(string); !syntax.Blank(oldText) && !isKeyword(oldText) {
			return strings.ReplaceAll(value, strings.TrimSpace(oldText), redacted)
		}
	case map[string]any:
		shown := map[string]any{}
		for name := range value {
			oldEntry, _ := syntax.Lookup(old, name)
			shown[name] = redactOld(value[name], oldEntry)
		}
		return shown
	}
	return value
}

// showUserValue formats as much of a user's value as cannot be a secret.
func showUserValue(editor syntax.Editor, value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return editor.Format(value)
	case string:
		if isKeyword(value) {
			return editor.Format(value)
		}
		if origin := settings.Origin(value); origin != "" {
			return editor.Format(origin + "/" + redacted)
		}
	}
	return redacted
}

// isKeyword reports whether a value is one of the fixed words of telemetry settings.
func isKeyword(value string) bool {
	return slices.Contains([]string{
		"", "0", "1", "true", "false", "none", "otlp", "console", "local", "gcp",
		"grpc", "http", "http/json", "http/protobuf",
	}, value)
}

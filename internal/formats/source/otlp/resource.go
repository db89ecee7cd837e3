package otlp

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gasto-dev/gasto/internal/spend"
)

// resource is the process that sent some records.
type resource struct {
	service, version string

	attributes pcommon.Map
	// dimensions caches the labels for each set of span metadata. It is filled
	// lazily, since most records are not calls.
	dimensions map[string]spend.Labels
}

func newResource(r pcommon.Resource) *resource {
	from := &resource{attributes: r.Attributes()}
	for key, value := range from.attributes.All() {
		switch key {
		case "service.name":
			from.service = safeName(value.Str())
		case "service.version":
			from.version = safeName(value.Str())
		}
	}
	return from
}

// client returns the coding agent that wrote a scope, or "". Users can
// rename the service, but not the scope.
func (r *resource) client(scope string) string {
	switch {
	case strings.HasPrefix(scope, "com.anthropic.claude_code") || r.service == spend.ClaudeCode:
		return spend.ClaudeCode
	case scope == spend.GeminiCLI || r.service == spend.GeminiCLI:
		return spend.GeminiCLI
	case strings.HasPrefix(scope, "codex_otel"):
		return spend.Codex
	}
	switch strings.ReplaceAll(r.service, "-", "_") {
	case "codex", "codex_exec", "codex_cli_rs", "codex_tui", "codex_app_server", "codex_mcp_server",
		"codex_vscode", "codex_sdk_ts":
		return spend.Codex
	}
	return ""
}

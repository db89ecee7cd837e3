package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// KeyHeader carries a gasto key, and leaves Authorization to a login.
const KeyHeader = "Gasto-Key"

// TelemetryChange names the change that Telemetry returns.
const TelemetryChange = "telemetry"

// logsPath is where OTLP over HTTP takes logs.
const logsPath = "/v1/logs"

// Server is a gasto server, with an agent key to it.
type Server struct{ URL, Key string }

// Export is what a client's settings, and the environment, say of its telemetry.
type Export struct {
	// On says that the client exports its logs, which are where its calls are.
	On bool
	// MetricsOnly says that it exports metrics instead.
	MetricsOnly bool
	// Server is where the logs go. Its Key is empty unless they carry one of gasto's.
	Server
	// Outranked names a variable that has the last word over the file, and
	// keeps the logs from where the file sends them.
	Outranked string
	// Content names the settings that put prompts or tool details into the export.
	Content []string
}

// Export reads how a client's telemetry is set.
func (c Client) Export(f *File, getenv func(string) string) Export {
	switch c.ID {
	case spend.ClaudeCode:
		return claudeExport(f, getenv)
	case spend.Codex:
		return codexExport(f)
	}
	return geminiExport(f, getenv)
}

// On reports whether a variable's value switches something on.
func On(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

// Variable returns what Claude Code sees of a variable: its settings win.
func (f *File) Variable(name string, getenv func(string) string) string {
	if f.Get("env", name) != nil {
		return f.Text("env", name)
	}
	return getenv(name)
}

// claudeContent has the variables that put what is said into Claude Code's export.
var claudeContent = []string{"OTEL_LOG_USER_PROMPTS", "OTEL_LOG_ASSISTANT_RESPONSES", "OTEL_LOG_TOOL_DETAILS", "OTEL_LOG_TOOL_CONTENT", "OTEL_LOG_RAW_API_BODIES"}

func claudeExport(f *File, getenv func(string) string) (e Export) {
	variable := func(name string) string { return f.Variable(name, getenv) }
	enabled := On(variable("CLAUDE_CODE_ENABLE_TELEMETRY"))
	e.On = enabled && strings.Contains(variable("OTEL_LOGS_EXPORTER"), "otlp")
	e.MetricsOnly = enabled && !e.On && strings.Contains(variable("OTEL_METRICS_EXPORTER"), "otlp")
	e.URL = cmp.Or(strings.TrimSuffix(variable("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"), logsPath), variable("OTEL_EXPORTER_OTLP_ENDPOINT"))
	e.Key = secretIn(strings.ReplaceAll(variable("OTEL_EXPORTER_OTLP_LOGS_HEADERS")+","+variable("OTEL_EXPORTER_OTLP_HEADERS"), "%20", " "))
	for _, name := range claudeContent {
		if On(variable(name)) {
			e.Content = append(e.Content, name)
		}
	}
	return e
}

func codexExport(f *File) (e Export) {
	endpoint := func(exporter string) string {
		return cmp.Or(f.Text("otel", exporter, "otlp-http", "endpoint"), f.Text("otel", exporter, "otlp-grpc", "endpoint"))
	}
	e.URL, e.Key = strings.TrimSuffix(endpoint("exporter"), logsPath), secretIn(f.Get("otel", "exporter"))
	e.On = e.URL != ""
	e.MetricsOnly = !e.On && endpoint("metrics_exporter") != ""
	if On(f.Text("otel", "log_user_prompt")) {
		e.Content = []string{"otel.log_user_prompt"}
	}
	return e
}

func geminiExport(f *File, getenv func(string) string) (e Export) {
	setting := func(name string) string { return f.Text("telemetry", name) }
	e.On = On(setting("enabled")) && setting("outfile") == "" && (setting("target") != "gcp" || On(setting("useCollector")))
	e.URL, e.Key = setting("otlpEndpoint"), secretIn(f.Get("telemetry"))
	for _, name := range []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "GEMINI_TELEMETRY_OTLP_ENDPOINT", "GEMINI_TELEMETRY_OUTFILE"} {
		if value := getenv(name); value != "" && strings.TrimSuffix(value, "/") != e.URL {
			e.Outranked = name
		}
	}
	if value := getenv("GEMINI_TELEMETRY_ENABLED"); value != "" && !On(value) {
		e.Outranked = "GEMINI_TELEMETRY_ENABLED"
	}
	if On(getenv("GEMINI_TELEMETRY_LOG_PROMPTS")) {
		e.Content = []string{"GEMINI_TELEMETRY_LOG_PROMPTS"}
	}
	return e
}

// Telemetry returns the change that sends a client's calls to a server. It turns
// on as little as the client allows, and never the export of what is said.
func (c Client) Telemetry(f *File, getenv func(string) string, to Server) Change {
	change := Change{Name: TelemetryChange}
	now := c.Export(f, getenv)
	// An export that has a key of gasto's, or its address, is only brought up to date.
	foreign := now.Key == "" && strings.TrimSuffix(now.URL, "/") != to.URL
	switch c.ID {
	case spend.ClaudeCode:
		change.Edits = claudeTelemetry(f, getenv, to)
		foreign = foreign && (strings.Contains(f.Variable("OTEL_LOGS_EXPORTER", getenv), "otlp") || f.Variable("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", getenv) != "")
	case spend.Codex:
		change.Edits = []Edit{{Key: Key{"otel", "exporter"}, Value: map[string]any{"otlp-http": map[string]any{
			"endpoint": to.URL + logsPath, "protocol": "binary", "headers": map[string]any{KeyHeader: to.Key},
		}}}, {Key: Key{"otel", "tool_result"}, Value: map[string]any{"max_bytes": 0}}} // or it sends the start of each tool's output
		foreign = foreign && f.Get("otel", "exporter") != nil && f.Text("otel", "exporter") != "none"
	default:
		change.Edits = geminiTelemetry(f, to)
		foreign = foreign && (now.URL != "" || On(f.Text("telemetry", "enabled")))
	}
	if foreign {
		change.Displaces = []string{strings.TrimSuffix("the exporter that sends to "+Origin(now.URL), " that sends to ")}
	}
	return change
}

// claudeTelemetry uses the variables that are for logs alone, so that an export
// of metrics or traces goes on as it was, and never gets the key.
func claudeTelemetry(f *File, getenv func(string) string, to Server) []Edit {
	exporters := f.Variable("OTEL_LOGS_EXPORTER", getenv)
	switch {
	case exporters == "" || exporters == "none":
		exporters = "otlp"
	case !strings.Contains(exporters, "otlp"):
		exporters += ",otlp"
	}
	return []Edit{
		Env("CLAUDE_CODE_ENABLE_TELEMETRY", "1"),
		Env("OTEL_LOGS_EXPORTER", exporters),
		Env("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/protobuf"),
		Env("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", to.URL+logsPath),
		Env("OTEL_EXPORTER_OTLP_LOGS_HEADERS", KeyHeader+"="+to.Key),
	}
}

func geminiTelemetry(f *File, to Server) []Edit {
	set := func(name string, value any) Edit { return Edit{Key: Key{"telemetry", name}, Value: value} }
	edits := []Edit{
		set("enabled", true), set("target", "local"), set("otlpEndpoint", to.URL), set("otlpProtocol", "http"),
		set("otlpHeaders", map[string]any{KeyHeader: to.Key}),
		set("logPrompts", false), // it is on unless it is turned off
	}
	if f.Text("telemetry", "outfile") != "" { // it would take the place of the endpoint
		outfile := set("outfile", "")
		outfile.Displaces = "the export to a file"
		edits = append(edits, outfile)
	}
	return edits
}

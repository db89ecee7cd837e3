package claudecode

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

const (
	enableTelemetry = "CLAUDE_CODE_ENABLE_TELEMETRY"
	logsExporter    = "OTEL_LOGS_EXPORTER"
	logsEndpoint    = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"
	logsHeaders     = "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
)

// contentVariables put prompts, answers and tool details into the export.
var contentVariables = []string{
	"OTEL_LOG_USER_PROMPTS", "OTEL_LOG_ASSISTANT_RESPONSES", "OTEL_LOG_TOOL_DETAILS", "OTEL_LOG_TOOL_CONTENT",
	"OTEL_LOG_RAW_API_BODIES",
}

var exportSetup = &client.ExportSetup{Read: readExport, Enable: enableExport, DisableContent: disableContent()}

func readExport(user *settings.File, shell client.Env) (e settings.Export) {
	env := variables(user, shell)
	enabled := settings.On(env(enableTelemetry))
	exportsLogs := strings.Contains(env(logsExporter), "otlp")
	e.On = enabled && exportsLogs
	e.MetricsOnly = enabled && !exportsLogs && strings.Contains(env("OTEL_METRICS_EXPORTER"), "otlp")
	e.HasExporter = exportsLogs || env(logsEndpoint) != ""
	e.URL = cmp.Or(strings.TrimSuffix(env(logsEndpoint), settings.LogsPath), env("OTEL_EXPORTER_OTLP_ENDPOINT"))
	headers := env(logsHeaders) + "," + env("OTEL_EXPORTER_OTLP_HEADERS")
	e.Key = settings.SecretIn(strings.ReplaceAll(headers, "%20", " "))
	for _, name := range contentVariables {
		if settings.On(env(name)) {
			e.Content = append(e.Content, name)
		}
	}
	return e
}

// enableExport uses the variables that apply only to logs, so that an export of
// metrics or traces continues unchanged and never gets the key.
func enableExport(user *settings.File, shell client.Env, to settings.Server) []settings.Edit {
	exporters := variables(user, shell)(logsExporter)
	switch {
	case exporters == "" || exporters == "none":
		exporters = "otlp"
	case !strings.Contains(exporters, "otlp"):
		exporters += ",otlp"
	}
	return []settings.Edit{
		setVariable(enableTelemetry, "1"),
		setVariable(logsExporter, exporters),
		setVariable("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/protobuf"),
		setVariable(logsEndpoint, to.URL+settings.LogsPath),
		setVariable(logsHeaders, settings.KeyHeader+"="+to.Key),
	}
}

func disableContent() (edits []settings.Edit) {
	for _, name := range contentVariables {
		edits = append(edits, setVariable(name, "0"))
	}
	return edits
}

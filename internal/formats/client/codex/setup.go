package codex

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

var managedFile = settings.ManagedFile{
	Linux:   "/etc/codex/managed_config.toml",
	MacOS:   "/etc/codex/managed_config.toml",
	Windows: `C:\ProgramData\OpenAI\Codex\config.toml`,
}

var setup = client.Setup{
	Command: "codex",
	UserFile: func(env client.Env) string {
		dir := cmp.Or(env("CODEX_HOME"), client.Under(env.Home(), ".codex"))
		return client.Under(dir, "config.toml")
	},
	ProjectFiles: []string{".codex/config.toml"},
	ManagedFile:  managedFile,
	ManagedNote: "Codex exports the commands that it runs, and no setting stops that. " +
		"The server drops them unread; `gasto push` alone sends no text.",
	CheckProject: checkProject,
	Export: &client.ExportSetup{
		Read:   readExport,
		Enable: enableExport,
		DisableContent: []settings.Edit{
			{Key: settings.Key{"otel", "log_user_prompt"}, Value: false},
			{Key: settings.Key{"otel", "log_agent_responses"}, Value: false},
		},
	},
	Gateway: gatewaySetup,
}

func checkProject(project *settings.File) []settings.Misconfiguration {
	if project.Get("otel") == nil {
		return nil
	}
	return []settings.Misconfiguration{client.IgnoredTelemetry(project, "Codex", "codex")}
}

func readExport(user *settings.File, _ client.Env) (e settings.Export) {
	endpoint := func(exporter string) string {
		overHTTP := user.Text("otel", exporter, "otlp-http", "endpoint")
		return cmp.Or(overHTTP, user.Text("otel", exporter, "otlp-grpc", "endpoint"))
	}
	exporter := user.Get("otel", "exporter")
	e.URL = strings.TrimSuffix(endpoint("exporter"), settings.LogsPath)
	e.Key = settings.SecretIn(exporter)
	e.On = e.URL != ""
	e.MetricsOnly = !e.On && endpoint("metrics_exporter") != ""
	e.HasExporter = exporter != nil && exporter != "none"
	if settings.On(user.Text("otel", "log_user_prompt")) {
		e.Content = []string{"otel.log_user_prompt"}
	}
	return e
}

func enableExport(_ *settings.File, _ client.Env, to settings.Server) []settings.Edit {
	exporter := map[string]any{
		"endpoint": to.URL + settings.LogsPath,
		"protocol": "binary",
		"headers":  map[string]any{settings.KeyHeader: to.Key},
	}
	return []settings.Edit{
		{Key: settings.Key{"otel", "exporter"}, Value: map[string]any{"otlp-http": exporter}},
		// Without this, Codex sends the start of each tool's output.
		{Key: settings.Key{"otel", "tool_result"}, Value: map[string]any{"max_bytes": 0}},
	}
}

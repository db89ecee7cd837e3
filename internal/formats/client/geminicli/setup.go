package geminicli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

const projectFile = ".gemini/settings.json"

var managedFile = settings.ManagedFile{
	Linux:   "/etc/gemini-cli/settings.json",
	MacOS:   "/Library/Application Support/GeminiCli/settings.json",
	Windows: `C:\ProgramData\gemini-cli\settings.json`,
}

var setup = client.Setup{
	Command: "gemini",
	Package: "gemini-cli",
	UserFile: func(env client.Env) string {
		return client.Under(cmp.Or(env("GEMINI_CLI_HOME"), env.Home()), ".gemini", "settings.json")
	},
	ProjectFiles: []string{projectFile},
	ManagedFile:  managedFile,
	ManagedNote: "Gemini CLI skips the file if others can write to it or to its folders. " +
		"It exports its system prompt and its command line, and no setting stops that. " +
		"The server drops them unread; `gasto push` alone sends no text.",
	CheckProject: checkProject,
	Export:       &client.ExportSetup{Read: readExport, Enable: enableExport},
	Gateway:      gatewaySetup,
}

func checkProject(project *settings.File) []settings.Misconfiguration {
	if project.Get("telemetry") == nil {
		return nil
	}
	return []settings.Misconfiguration{{
		Summary: fmt.Sprintf("the telemetry in %s outranks yours in this project", project.Path),
		Advice:  "Remove it there, if calls from this project are missing.",
	}}
}

func readExport(user *settings.File, env client.Env) (e settings.Export) {
	setting := func(name string) string { return user.Text("telemetry", name) }
	enabled := settings.On(setting("enabled"))
	usesOTLP := setting("target") != "gcp" || settings.On(setting("useCollector"))
	e.On = enabled && usesOTLP && setting("outfile") == ""
	e.URL = setting("otlpEndpoint")
	e.Key = settings.SecretIn(user.Get("telemetry"))
	e.HasExporter = enabled || e.URL != ""
	destinations := []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "GEMINI_TELEMETRY_OTLP_ENDPOINT", "GEMINI_TELEMETRY_OUTFILE"}
	for _, name := range destinations {
		if value := env(name); value != "" && strings.TrimSuffix(value, "/") != e.URL {
			e.OverriddenBy = name
		}
	}
	if value := env("GEMINI_TELEMETRY_ENABLED"); value != "" && !settings.On(value) {
		e.OverriddenBy = "GEMINI_TELEMETRY_ENABLED"
	}
	if settings.On(env("GEMINI_TELEMETRY_LOG_PROMPTS")) {
		e.Content = []string{"GEMINI_TELEMETRY_LOG_PROMPTS"}
	}
	return e
}

func enableExport(user *settings.File, _ client.Env, to settings.Server) []settings.Edit {
	set := func(name string, value any) settings.Edit {
		return settings.Edit{Key: settings.Key{"telemetry", name}, Value: value}
	}
	edits := []settings.Edit{
		set("enabled", true),
		set("target", "local"),
		set("otlpEndpoint", to.URL),
		set("otlpProtocol", "http"),
		set("otlpHeaders", map[string]any{settings.KeyHeader: to.Key}),
		set("logPrompts", false), // it is on by default
	}
	if user.Text("telemetry", "outfile") != "" { // the file would be used instead of the endpoint
		outfile := set("outfile", "")
		outfile.Replaces = "the export to a file"
		edits = append(edits, outfile)
	}
	return edits
}

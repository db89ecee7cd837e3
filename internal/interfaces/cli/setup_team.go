package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

const keyToFillIn = "PUT_AN_AGENT_KEY_HERE"

// managedNotes has what an admin should know before a roll-out.
var managedNotes = map[string]string{
	spend.Codex: "Codex exports the commands that it runs, and no setting stops that. The server drops them unread; `gasto push` alone sends no text.",
	spend.GeminiCLI: "Gemini CLI skips the file if others can write to it or to its folders. It exports its system prompt and its command line, " +
		"and no setting stops that. The server drops them unread; `gasto push` alone sends no text.",
}

// printManagedSettings writes what an admin rolls out, and reads none of this machine's.
func (a *app) printManagedSettings(s *setup, clients []string) (err error) {
	if s.client, err = settings.Find(append(clients, "claude")[0], os.Getenv); err != nil {
		return exitError{exitUsage, err}
	}
	given := s.server.Key != ""
	if s.server, err = checkServer(settings.Server{URL: s.team, Key: s.server.Key}); err != nil || s.server.URL == "" {
		return usageError("--team takes an address like https://gasto.example.com, and --key a key that begins with gasto_")
	}
	s.server.Key = cmp.Or(s.server.Key, keyToFillIn)
	if *s.extras[settings.HookChange] { // the hook learns of the server from the push's settings
		*s.extras[settings.PushChange] = true
	}
	none := &settings.File{}
	changes := []settings.Change{s.client.Telemetry(none, func(string) string { return "" }, s.server), s.client.Discreet()}
	for _, extra := range setupExtras {
		if !*s.extras[extra.name] {
			continue
		} else if !slices.Contains(extra.clients, s.client.ID) {
			return usageError("--%s is not for %s", extra.name, s.client.Title)
		}
		changes = append(changes, extra.change(s, none))
	}
	text, err := s.client.Managed(changes, a.json)
	if err != nil {
		return err
	}

	a.errs.Line(tty.Plain.Sprintf("Roll this out to every laptop, as %s's managed settings:", s.client.Title))
	for i, path := range s.client.ManagedPaths() {
		a.errs.Line(tty.Dim.Sprintf("  %-9s", [...]string{"Linux", "macOS", "Windows"}[i]), tty.Plain.Of(path))
	}
	if note := managedNotes[s.client.ID]; note != "" {
		a.errs.Paragraph("", tty.Warning.Of(note))
	}
	if !given {
		a.errs.Paragraph("", tty.Plain.Of("Replace "+keyToFillIn+" with a key from `gasto keys create --role agent`. "+
			"Give each person a key with --label user=EMAIL, or share one: telemetry's user.email then tells users apart."))
	}
	if strings.HasPrefix(s.server.URL, "http:") && !isLoopback(s.server.URL) {
		a.errs.Paragraph("", tty.Warning.Of("Without https, the key and the telemetry cross the network in the clear."))
	}
	_, err = a.stdout.Write(text)
	return err
}

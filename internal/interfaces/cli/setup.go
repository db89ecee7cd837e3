package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/setup"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
)

const defaultServerURL = "http://" + server.DefaultAddress

func init() { register(setupCommand) }

func setupCommand(a *app) *cobra.Command {
	clients := registry.Commands()
	editor := setup.Editor{Console: console{a}, Open: opener(a, a.open)}
	request := setup.Request{DefaultURL: defaultServerURL, Extras: map[string]bool{}}
	extras := map[string]*bool{}
	var teamURL string
	cmd := &cobra.Command{
		Use:   "setup " + strings.Join(clients, "|"),
		Short: "Have a client report every call to gasto serve",
		Long: `Turns on a client's telemetry in its user settings, with an agent key of its own.
It shows the change first, keeps all else in the file as it is, and never turns
on the export of prompts or tool details.`,
		Example: `  gasto setup claude
  gasto setup codex --url https://gasto.example.com --key "$KEY" --yes
  gasto setup claude --hook
  gasto setup gemini --gateway
  gasto setup --team https://gasto.example.com --hook --push
  gasto setup claude --undo`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: clients,
		RunE: func(cmd *cobra.Command, args []string) error {
			for name, wanted := range extras {
				request.Extras[name] = *wanted
			}
			request.Client = clients[0] // the default for --team
			if len(args) > 0 {
				request.Client = args[0]
			}
			switch {
			case cmd.Flags().Changed("team"):
				request.Server.URL = teamURL
				return printManagedSettings(a, request)
			case len(args) == 0:
				return usageError("name a client: %s", strings.Join(clients, ", "))
			}
			outcome, err := editor.SetUp(cmd.Context(), request)
			return showOutcome(a, outcome, err)
		},
	}
	addConsentFlags(cmd, &editor.Consent)
	flags := cmd.Flags()
	flags.StringVar(&request.Server.URL, "url", "", "the server's `address` (default: this machine's)")
	flags.StringVar(&request.Server.Key, "key", "",
		"an agent `key` to that server (default: a new one, for this machine's)")
	flags.BoolVar(&editor.Replace, "replace", false, "allow another exporter, status line or upstream to be replaced")
	for _, extra := range setup.Extras {
		extras[extra.Name] = flags.Bool(extra.Name, false, extra.Usage)
	}
	flags.StringVar(&teamURL, "team", "",
		"print the managed settings that send every laptop's calls to this `URL`, and change nothing")
	for _, other := range []string{"url", "undo", setup.GatewayChange} {
		cmd.MarkFlagsMutuallyExclusive("team", other)
	}
	return concernsThisMachine(cmd)
}

// printManagedSettings writes the settings to standard output, and the instructions to standard error.
func printManagedSettings(a *app, request setup.Request) error {
	managed, err := setup.ManagedSettings(request, a.json)
	if err != nil {
		return err
	}
	a.errs.Line(tty.Plain.Sprintf("Roll this out to every laptop, as %s's managed settings:", managed.Client.Title))
	file := managed.Client.Setup.ManagedFile
	for _, place := range [][2]string{{"Linux", file.Linux}, {"macOS", file.MacOS}, {"Windows", file.Windows}} {
		a.errs.Line(tty.Dim.Sprintf("  %-9s", place[0]), tty.Plain.Of(place[1]))
	}
	if note := managed.Client.Setup.ManagedNote; note != "" {
		a.errs.Paragraph("", tty.Warning.Of(note))
	}
	if managed.NeedsKey {
		a.errs.Paragraph("", tty.Plain.Sprintf("Replace %s with a key from `gasto keys create --role agent`. "+
			"Give each person a key with --label user=EMAIL, or share one: "+
			"telemetry's user.email then tells users apart.", setup.KeyPlaceholder))
	}
	if managed.Warning != "" {
		a.errs.Paragraph("", tty.Warning.Of(managed.Warning))
	}
	_, err = a.stdout.Write(managed.Content)
	return err
}

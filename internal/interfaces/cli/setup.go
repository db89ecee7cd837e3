package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/spend"
)

// setupExtra is something that setup adds beside the telemetry, if it is asked to.
type setupExtra struct {
	// name is its flag's, and its change's.
	name, usage string
	// clients has the ids of those that it is for.
	clients []string
	// offer, if set, returns the question by which a terminal offers it, or "".
	offer  func(*setup, *settings.File) string
	change func(*setup, *settings.File) settings.Change
}

var setupExtras = []setupExtra{{
	name: settings.StatusLineChange, usage: "also show the spend in Claude Code's status line", clients: []string{spend.ClaudeCode},
	offer: func(_ *setup, f *settings.File) string {
		if f.Get("statusLine") != nil {
			return ""
		}
		return "Also show the spend in Claude Code's status line?"
	},
	change: func(s *setup, _ *settings.File) settings.Change { return settings.StatusLine(s.command("statusline")) },
}, {
	name: settings.HookChange, usage: "also have Claude Code keep to your budgets and limits", clients: []string{spend.ClaudeCode},
	offer: func(s *setup, f *settings.File) string {
		if f.Runs(s.command("hook")) {
			return ""
		}
		return "Also have gasto stop Claude Code in a loop, or over a budget or a limit?"
	},
	change: func(s *setup, _ *settings.File) settings.Change { return settings.Hook(s.command("hook")) },
}, {
	name: settings.PushChange, usage: "also push this machine's calls to the server after each turn", clients: []string{spend.ClaudeCode},
	change: func(s *setup, _ *settings.File) settings.Change {
		return settings.Push(s.command("push", "--quiet"), s.server)
	},
}, {
	name: settings.GatewayChange, usage: "also send the calls through the server, so that its caps hold",
	clients: []string{spend.ClaudeCode, spend.Codex, spend.GeminiCLI},
	change:  (*setup).gatewayChange,
}}

// setup is one run of the command.
type setup struct {
	consent
	client settings.Client
	// server starts as the flags give it.
	server settings.Server
	// extras says which are wanted, by name.
	extras  map[string]*bool
	gateway gatewayPlan
	// team is the address of a server for which settings are printed, and not made.
	team string
}

func init() { register((*app).setupCommand) }

func (a *app) setupCommand() *cobra.Command {
	s := &setup{extras: map[string]*bool{}}
	cmd := &cobra.Command{
		Use:   "setup claude|codex|gemini",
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
		ValidArgs: settings.Names(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("team") {
				return a.printManagedSettings(s, args)
			} else if len(args) == 0 {
				return usageError("name a client: %s", strings.Join(settings.Names(), ", "))
			}
			if s.client, err = settings.Find(args[0], os.Getenv); err != nil {
				return exitError{exitUsage, err}
			}
			if s.undo {
				return a.undoSetup(cmd.Context(), s)
			}
			return a.setUp(cmd.Context(), s)
		},
	}
	s.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.server.URL, "url", "", "the server's `address` (default: this machine's)")
	flags.StringVar(&s.server.Key, "key", "", "an agent `key` to that server (default: a new one, for this machine's)")
	flags.BoolVar(&s.replace, "replace", false, "allow another exporter, status line or upstream to be replaced")
	for _, extra := range setupExtras {
		s.extras[extra.name] = flags.Bool(extra.name, false, extra.usage)
	}
	flags.StringVar(&s.team, "team", "", "print the managed settings that send every laptop's calls to this `URL`, and change nothing")
	for _, other := range []string{"url", "undo", settings.GatewayChange} {
		cmd.MarkFlagsMutuallyExclusive("team", other)
	}
	return cmd
}

func (a *app) setUp(ctx context.Context, s *setup) error {
	file, err := settings.Read(s.client.Path)
	if err != nil {
		return err
	}
	export := s.client.Export(file, os.Getenv)
	notes, err := a.chooseServer(ctx, s, export.Server)
	if err != nil {
		return err
	}
	if name := export.Outranked; name != "" && strings.TrimSuffix(os.Getenv(name), "/") != s.server.URL {
		return fmt.Errorf("%s outranks %s's settings, and would keep its telemetry from gasto; unset it first", name, s.client.Title)
	}
	for _, name := range export.Content {
		notes = append(notes, fmt.Sprintf("You have %s on, so %s will send what is said. gasto drops it unread.", name, s.client.Title))
	}
	if err := a.chooseExtras(ctx, s, file); err != nil {
		return err
	}
	more, err := a.chooseGateway(ctx, s)
	if err != nil {
		return err
	}
	p := proposal{
		client: s.client, notes: append(notes, more...), changes: s.changes,
		agreed: func(ctx context.Context) error { return a.prepare(ctx, s) },
	}
	o, err := a.propose(ctx, s.consent, p)
	if err == nil && *s.extras[settings.GatewayChange] {
		if !o.plan.Empty() {
			p.notes = nil // they have been shown
		}
		o, err = a.proposeBeside(ctx, s, o, p)
	}
	return a.conclude(o, err, fmt.Sprintf("Restart %s and use it once; `gasto doctor` then shows its calls arriving. `gasto setup %s --undo` takes this back.",
		s.client.Title, s.client.Name))
}

// chooseExtras adds to those that the flags name. What is set up already is
// brought up to date, since it must follow the program, the key and the address.
func (a *app) chooseExtras(ctx context.Context, s *setup, file *settings.File) error {
	plan, err := settings.NewPlan(file, a.home)
	if err != nil {
		return err
	}
	for _, extra := range setupExtras {
		wanted := s.extras[extra.name]
		fits := slices.Contains(extra.clients, s.client.ID)
		switch {
		case *wanted && !fits:
			return usageError("--%s is not for %s", extra.name, s.client.Title)
		case *wanted || !fits || extra.name == settings.GatewayChange: // chooseGateway decides on that
		case plan.Has(extra.name), extra.name == settings.PushChange && file.Runs(s.command("push")):
			*wanted = true
		case a.canAsk(s.consent) && extra.offer != nil && extra.offer(s, file) != "":
			if *wanted, err = a.ask(ctx, extra.offer(s, file)); err != nil {
				return err
			}
		}
	}
	return nil
}

// changes returns those that belong in one of the client's files.
func (s *setup) changes(file *settings.File) (changes []settings.Change) {
	if file.Path == s.client.Path {
		changes = append(changes, s.client.Telemetry(file, os.Getenv, s.server))
	}
	for _, extra := range setupExtras {
		belongs := file.Path == s.client.Path || extra.name == settings.GatewayChange
		if *s.extras[extra.name] && belongs {
			changes = append(changes, extra.change(s, file))
		}
	}
	return changes
}

// undoSetup takes back the extras that the flags name, or else everything.
func (a *app) undoSetup(ctx context.Context, s *setup) error {
	all := []string{settings.TelemetryChange}
	named := []string{}
	for _, extra := range setupExtras {
		all = append(all, extra.name)
		if *s.extras[extra.name] {
			named = append(named, extra.name)
		}
	}
	if len(named) == 0 {
		named = all
	}
	p := proposal{client: s.client, undoes: named}
	o, err := a.propose(ctx, s.consent, p)
	if err == nil && slices.Contains(named, settings.GatewayChange) {
		o, err = a.proposeBeside(ctx, s, o, p)
	}
	if o.Applied && err == nil {
		err = a.revokeSetupKeys(ctx, o.plan.DroppedKeys())
	}
	return a.conclude(o, err, fmt.Sprintf("Restart %s for it to take effect.", s.client.Title))
}

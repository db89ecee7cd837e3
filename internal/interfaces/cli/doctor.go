package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).doctorCommand) }

func (a *app) doctorCommand() *cobra.Command {
	var team bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say, source by source, whether data arrives, and what to do if not",
		Long: `Looks at each client's logs, telemetry and settings, and at the server. Run it in
a project to have that project's settings looked at too.

It exits with 1 if a source that was set up does not deliver.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if team {
				return a.doctorTeam(cmd.Context())
			}
			return a.doctor(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&team, "team", false, "list the server's users instead, those gone silent first")
	return cmd
}

// examination is one run of the command.
type examination struct {
	*app
	now time.Time
	// arrivals are those of this machine's server, which listens at running.
	arrivals senders.Arrivals
	running  string
	logged   map[string]senders.Logged
	// team is the server in GASTO_URL, and theirs what it has had with an agent's key in GASTO_KEY.
	team   settings.Server
	theirs senders.Arrivals
}

func (a *app) doctor(ctx context.Context) error {
	checks, titles, err := a.examine(ctx)
	if err != nil {
		return err
	}
	var broken int64
	for _, check := range checks {
		if check.Health == senders.Broken {
			broken++
		}
	}
	if a.json {
		err = a.writeJSON(map[string]any{"ok": broken == 0, "checks": checks})
	} else {
		a.drawChecks(checks, titles)
	}
	if err != nil || broken == 0 {
		return err
	}
	return fmt.Errorf("%s to mend", count(broken, "source"))
}

// examine returns the checks, and the titles of the clients that they name.
func (a *app) examine(ctx context.Context) (checks []senders.Check, titles map[string]string, err error) {
	if err := a.catchUp(ctx); err != nil {
		return nil, nil, err
	}
	e := examination{app: a, now: time.Now()}
	if e.arrivals, err = a.Senders.LiveArrivals(ctx, spend.DefaultWorkspace, ""); err != nil {
		return nil, nil, err
	}
	if e.running, err = a.Senders.ServerURL(ctx); err != nil {
		return nil, nil, err
	}
	if e.logged, err = a.Senders.Logged(ctx, spend.DefaultWorkspace, e.now); err != nil {
		return nil, nil, err
	}

	var servers []senders.Check
	if hasTeam() {
		servers = append(servers, e.askTeamServer(ctx))
	}
	if servers == nil || e.running != "" {
		servers = append(servers, e.server(ctx))
	}

	titles = map[string]string{"": "gasto"}
	for _, name := range settings.Names() {
		client, err := settings.Find(name, os.Getenv)
		if err != nil {
			return nil, nil, err
		}
		more, err := e.client(ctx, client)
		if err != nil {
			return nil, nil, err
		}
		checks = append(checks, more...)
		titles[client.ID] = client.Title
	}
	for _, sender := range e.arrivals.Senders {
		if titles[sender.Client] == "" {
			checks = append(checks, sender.Check(0, e.now))
			titles[sender.Client] = sender.Client
		}
	}
	return slices.Concat(checks, servers, e.arrivals.Refusals(e.now)), titles, nil
}

func (e *examination) client(ctx context.Context, client settings.Client) (checks []senders.Check, err error) {
	checks = []senders.Check{e.logs(client)}
	note := func(health senders.Health, summary, advice string) {
		checks = append(checks, senders.Check{Client: client.ID, Source: "settings", Health: health, Summary: summary, Advice: advice})
	}
	file, unread := settings.Read(client.Path)
	if unread != nil {
		note(senders.Broken, unread.Error(), "")
		return checks, nil // it is a finding, and the other clients are still looked at
	}
	export := client.Export(file, os.Getenv)
	telemetry, err := e.telemetry(ctx, client, export)
	if telemetry.Health == senders.Off && checks[0].Health == senders.Off && !file.Exists {
		telemetry.Advice = "" // for a client that is not in use
	}
	checks = append(checks, telemetry)

	if file.HoldsKey() && file.Shared() {
		note(senders.Suspect, "others can read the key in "+file.Path, fmt.Sprintf("`gasto setup %s` makes the file yours alone.", client.Name))
	}
	for _, slip := range append(client.Slips(file, ".", os.Getenv), gatewaySlips(client)...) {
		note(senders.Suspect, slip.Summary, slip.Advice)
	}
	return checks, err
}

func (e *examination) logs(client settings.Client) senders.Check {
	check := senders.Check{Client: client.ID, Source: "logs", Health: senders.Working}
	var usual []string
	found := false
	for _, place := range ingest.LocalPlaces(os.Getenv) {
		if place.Client != client.ID {
			continue
		}
		if i := slices.IndexFunc(e.local.Unreadable, func(p ingest.Problem) bool { return strings.HasPrefix(p.Path, place.Path) }); i >= 0 {
			check.Health = senders.Broken
			check.Summary = "cannot read " + e.local.Unreadable[i].String()
			check.Advice = "Its calls are missing from the bill until gasto can read it."
			return check
		}
		if _, err := os.Stat(place.Path); err == nil {
			found = true
		}
		if place.Usual {
			usual = append(usual, place.Path)
		}
	}
	switch logged := e.logged[client.ID]; {
	case logged.Calls > 0 && found:
		check.Summary = fmt.Sprintf("%s read, the latest on %s", count(logged.Calls, "call"), logged.LastDay)
	case found:
		check.Health = senders.Waiting
		check.Summary = "no calls yet in " + strings.Join(usual, ", ")
	default:
		check.Health = senders.Off
		check.Summary = "none in " + strings.Join(usual, ", ")
	}
	return check
}

func (e *examination) server(ctx context.Context) senders.Check {
	check := senders.Check{Source: "server", Health: senders.Off, Summary: "not running on this machine", Advice: "Telemetry needs `gasto serve`, here or elsewhere. Logs do not."}
	if e.running == "" {
		return check
	}
	if err := askServer(ctx, settings.Server{URL: e.running}, "/healthz", nil); err != nil {
		check.Health = senders.Broken
		check.Summary = fmt.Sprintf("%s %v", e.running, err)
		check.Advice = "See its log, and start `gasto serve` again."
		return check
	}
	return senders.Check{Source: "server", Health: senders.Working, Summary: "listening at " + e.running}
}

func (a *app) drawChecks(checks []senders.Check, titles map[string]string) {
	styles := map[senders.Health]tty.Style{
		senders.Working: tty.Accent, senders.Waiting: tty.Plain, senders.Off: tty.Dim, senders.Suspect: tty.Warning, senders.Broken: tty.Danger,
	}
	const sourceWidth, healthWidth = 11, 9
	indent := strings.Repeat(" ", 2+sourceWidth+healthWidth)
	for i, check := range checks {
		if i == 0 || check.Client != checks[i-1].Client {
			if i > 0 {
				a.out.Line()
			}
			a.out.Line(tty.Bold.Of(titles[check.Client]))
		}
		lead := []tty.Span{tty.Plain.Of("  " + tty.Fit(check.Source, sourceWidth)), styles[check.Health].Of(tty.Fit(string(check.Health), healthWidth))}
		for _, line := range tty.Wrap(strings.Fields(check.Summary), " ", a.out.Width()-len(indent)) {
			a.out.Line(append(lead, tty.Plain.Of(line))...)
			lead = []tty.Span{tty.Plain.Of(indent)}
		}
		a.out.Paragraph(indent, tty.Dim.Of(check.Advice))
	}
}

package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).fixCommand) }

func (a *app) fixCommand() *cobra.Command {
	var c consent
	cmd := &cobra.Command{
		Use:   "fix [KIND [VALUE]]",
		Short: "Apply a cure that is a setting of Claude Code's, and watch whether it works",
		Long: `Applies a cure to Claude Code's user settings. It shows the change and what you
give up first, and keeps all else in the file as it is.

By itself it lists the fixes, with the spend that telemetry shows before and
after each. If calls that a fix ended come back, gasto raises an alert.`,
		Example: `  gasto fix
  gasto fix side-calls
  gasto fix context-growth 150000
  gasto fix side-calls --undo`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return fixKinds(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && c == (consent{}) {
				return a.listFixes(cmd.Context())
			}
			fix, err := chooseFix(args)
			if err != nil {
				return err
			}
			return a.applyFix(cmd.Context(), c, fix)
		},
	}
	c.addFlags(cmd)
	return cmd
}

func fixKinds() (kinds []string) {
	for _, fix := range alert.Fixes() {
		kinds = append(kinds, fix.Kind)
	}
	return kinds
}

func chooseFix(args []string) (fix alert.Fix, err error) {
	kinds := strings.Join(fixKinds(), ", ")
	if len(args) == 0 {
		return fix, usageError("name a fix: %s", kinds)
	}
	fix, known := alert.FixNamed(args[0])
	switch {
	case !known:
		return fix, usageError("no setting cures %q; the fixes are %s, and `gasto why` has the cures of other findings", args[0], kinds)
	case len(args) == 1:
		return fix, nil
	case fix.Check == nil:
		return fix, usageError("the fix %s takes no value; leave out %q", fix.Kind, args[1])
	case fix.Check(args[1]) != "":
		return fix, usageError("%q will not do: %s", args[1], fix.Check(args[1]))
	}
	fix.Value = args[1]
	return fix, nil
}

// fixes brings the logs up to date, and returns what is known of every fix.
func (a *app) fixes(ctx context.Context) (watch.Fixes, error) {
	if err := a.catchUp(ctx); err != nil {
		return watch.Fixes{}, err
	}
	return a.Watcher.Fixes(ctx, spend.DefaultWorkspace, spend.InstantOf(time.Now()), true)
}

func (a *app) applyFix(ctx context.Context, c consent, fix alert.Fix) error {
	client, err := settings.Find(spend.ClaudeCode, os.Getenv)
	if err != nil {
		return err
	}
	all, err := a.fixes(ctx)
	if err != nil {
		return err
	}
	state := all.Fixes[slices.IndexFunc(all.Fixes, func(f watch.Fix) bool { return f.Kind == fix.Kind })]
	change := settings.Change{Name: "fix " + fix.Kind, Edits: []settings.Edit{settings.Env(fix.Variable, fix.Value)}}
	o, err := a.propose(ctx, c, proposal{
		client: client, undoes: []string{change.Name}, notes: fixNotes(fix, state, all.Version),
		changes: func(*settings.File) []settings.Change { return []settings.Change{change} },
	})

	// A setting that the user made by hand is watched too, from now on.
	asWanted := err == nil && !c.dryRun && (o.Applied || o.plan.Empty())
	switch {
	case asWanted && c.undo:
		err = a.Watcher.ForgetFix(ctx, spend.DefaultWorkspace, fix.Kind)
	case asWanted && (o.Applied || state.Applied == nil):
		err = a.Watcher.WatchFix(ctx, spend.DefaultWorkspace, fix.Kind, time.Now())
	case asWanted && !a.json:
		a.out.Line()
		a.drawFix(fix, state)
	}
	const restart = "Restart every running Claude Code, and its background daemon: until then they keep the old setting."
	if c.undo {
		return a.conclude(o, err, restart)
	}
	watching := "`gasto fix` then shows the spend before and after, from telemetry."
	if o.Applied && !client.Export(o.plan.File, os.Getenv).On {
		watching = "Only telemetry can show that it works: turn that on with `gasto setup claude`."
	}
	return a.conclude(o, err, restart, watching, fmt.Sprintf("`gasto fix %s --undo` takes this back.", fix.Kind))
}

// fixNotes says what the user should know before agreeing. The version may be unknown.
func fixNotes(fix alert.Fix, state watch.Fix, version string) []string {
	notes := []string{fix.Does, "You give up " + fix.GivesUp}
	if fix.Purpose != "" && state.Applied == nil && state.Before.Calls > 0 {
		notes = append(notes, "In the last two weeks: "+stretchText(fix, state.Before)+".")
	}
	if fix.Since == "" || version != "" && !fix.TooOld(version) {
		return notes
	}
	advice := fmt.Sprintf("The setting is reported to exist from Claude Code %s; upgrade if yours is older.", fix.Since)
	if version != "" {
		advice = fmt.Sprintf("The setting is reported to exist from Claude Code %s, and gasto last saw %s: upgrade, or it will do nothing.", fix.Since, version)
	}
	if fix.Older != nil {
		advice += " If you cannot, these are the other ways:"
	}
	return slices.Concat(notes, []string{advice}, fix.Older)
}

func (a *app) listFixes(ctx context.Context) error {
	all, err := a.fixes(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(all)
	}
	for i, fix := range alert.Fixes() {
		a.drawFix(fix, all.Fixes[i])
		a.out.Line()
	}
	a.out.Paragraph("", tty.Dim.Of("`gasto fix KIND` shows the change and what you give up, and asks."))
	return nil
}

func (a *app) drawFix(fix alert.Fix, state watch.Fix) {
	page := screenPage{Screen: a.out}
	if state.Applied == nil {
		a.out.Line(tty.Bold.Of(fix.Kind))
		a.out.Paragraph("  ", tty.Plain.Of(fix.Does))
		if fix.Purpose != "" && state.Before.Calls > 0 {
			a.out.Paragraph("  ", tty.Accent.Of("In the last two weeks: "+stretchText(fix, state.Before)+"."))
		}
		return
	}
	a.out.Line(tty.Bold.Of(fix.Kind), tty.Dim.Of(" · applied on "+state.Applied.Local().Format("2 Jan 2006")))
	page.text("Before", tty.Plain.Of(stretchText(fix, state.Before)))
	page.text("After", tty.Plain.Of(stretchText(fix, state.Effect.After)))
	page.text("So far", verdictText(state.Verdict))
}

func verdictText(verdict alert.Verdict) tty.Span {
	style := tty.Plain
	switch verdict {
	case alert.Working:
		style = tty.Accent
	case alert.Returned:
		style = tty.Danger
	case alert.Unrestarted, alert.NoTelemetry:
		style = tty.Warning
	}
	return style.Of(phrase.Verdict(verdict))
}

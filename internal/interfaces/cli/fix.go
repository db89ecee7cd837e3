package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/setup"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register(fixCommand) }

func fixCommand(a *app) *cobra.Command {
	title := registry.FixClient().Title
	editor := setup.Editor{Console: console{a}, Open: opener(a, a.catchUp)}
	cmd := &cobra.Command{
		Use:   "fix [KIND [VALUE]]",
		Short: "Apply a cure that is a setting of " + title + "'s, and watch whether it works",
		Long: `Applies a cure to ` + title + `'s user settings. It shows the change and what you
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
			return setup.FixKinds(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && editor.Consent == (setup.Consent{}) {
				return listFixes(cmd.Context(), a)
			}
			fix, err := setup.ChooseFix(args)
			if err != nil {
				return err
			}
			outcome, watched, err := editor.Fix(cmd.Context(), fix, recentSpend)
			if watched != nil && !a.json {
				a.out.Line()
				drawFix(a.out, fix, *watched)
			}
			return showOutcome(a, outcome, err)
		},
	}
	addConsentFlags(cmd, &editor.Consent)
	return concernsThisMachine(cmd)
}

func listFixes(ctx context.Context, a *app) error {
	if err := a.catchUp(ctx); err != nil {
		return err
	}
	all, err := a.Watcher.Fixes(ctx, spend.DefaultWorkspace, spend.InstantOf(time.Now()), true)
	return a.show(all, err, func() {
		for i, fix := range alert.Fixes() {
			drawFix(a.out, fix, all.Fixes[i])
			a.out.Line()
		}
		a.out.Paragraph("", tty.Dim.Of("`gasto fix KIND` shows the change and what you give up, and asks."))
	})
}

// recentSpend says what the calls that a fix would stop have cost lately. It is
// empty if there were none, or if the fix is applied already.
func recentSpend(fix alert.Fix, state watch.Fix) string {
	if fix.Purpose == "" || state.Applied != nil || state.Before.Calls <= 0 {
		return ""
	}
	return "In the last two weeks: " + phrase.FixPeriod(fix, state.Before) + "."
}

func drawFix(out *tty.Screen, fix alert.Fix, state watch.Fix) {
	if state.Applied == nil {
		out.Line(tty.Bold.Of(fix.Kind))
		out.Paragraph("  ", tty.Plain.Of(fix.Does))
		if recent := recentSpend(fix, state); recent != "" {
			out.Paragraph("  ", tty.Accent.Of(recent))
		}
		return
	}
	out.Line(tty.Bold.Of(fix.Kind), tty.Dim.Of(" · applied on "+state.Applied.Local().Format("2 Jan 2006")))
	page := screenLayout{Screen: out}
	page.text("Before", tty.Plain.Of(phrase.FixPeriod(fix, state.Before)))
	page.text("After", tty.Plain.Of(phrase.FixPeriod(fix, state.Effect.After)))
	page.text("So far", verdictText(state.Verdict))
}

func verdictText(verdict alert.FixStatus) tty.Span {
	style := tty.Plain
	switch verdict {
	case alert.Working:
		style = tty.Accent
	case alert.Returned:
		style = tty.Danger
	case alert.Unrestarted, alert.NoTelemetry:
		style = tty.Warning
	}
	return style.Of(phrase.FixStatus(verdict))
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/policy"
)

func init() { register((*app).shadowCommand) }

func (a *app) shadowCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "shadow",
		Short: "How often a cheaper model agreed with yours, and whether to switch",
		Long: "How often a cheaper model agreed with yours, and whether to switch.\n\n" +
			"A [[policy]] with shadow = \"economy\" in gasto.toml has the gateway send it a sample of the calls.",
		Example: "  gasto shadow\n  gasto shadow --where agent=classifier --since 7d",
	}, a.reportShadows)
}

func (a *app) reportShadows(ctx context.Context, q report.Query) error {
	shadows, err := a.answers().Shadows(ctx, q)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(shadows)
	}
	p := &screenPage{Screen: a.out}
	if len(shadows.Trials) == 0 {
		p.heading("No shadow run has a verdict yet. To start one, name your tiers in gasto.toml, add this, and restart `gasto serve`:")
		a.drawPolicy(policy.Scope{Agent: "classifier"}.Lines(`shadow = "economy"`))
	}
	for i := range shadows.Trials {
		a.drawTrial(p, &shadows.Trials[i])
	}
	return nil
}

func (a *app) drawTrial(p page, t *explain.ShadowTrial) {
	words := phrase.OfTrial(t)
	p.heading(words.Title)
	p.text("Agrees", tty.Plain.Of(words.Agrees))
	p.text("Saves", tty.Plain.Of(words.Saves))
	switch t.Advice {
	case policy.Switch:
		p.text("Advice", tty.Accent.Of(words.Advice))
		a.drawPolicy(t.Policy)
	case policy.Stay:
		p.text("Advice", tty.Warning.Of(words.Advice))
	default:
		p.text("Advice", tty.Plain.Of(words.Advice))
	}
}

// drawPolicy writes lines of gasto.toml so that they can be pasted.
func (a *app) drawPolicy(lines string) {
	a.out.Line()
	for line := range strings.Lines(lines) {
		a.out.Line(tty.Accent.Of("    " + strings.TrimSuffix(line, "\n")))
	}
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/service"
)

func init() { register(shadowCommand) }

func shadowCommand(a *app) *cobra.Command {
	return queryCommand(a, &cobra.Command{
		Use:   "shadow",
		Short: "How often a cheaper model agreed with yours, and whether to switch",
		Long: "How often a cheaper model agreed with yours, and whether to switch.\n\n" +
			"A [[policy]] with shadow = \"economy\" in gasto.toml has the gateway send it a sample of the calls.",
		Example: "  gasto shadow\n  gasto shadow --where agent=classifier --since 7d",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, _ []string) error {
		return callAndShow(ctx, a, service.Shadows, a.selection(), func(s *explain.Shadows) { drawShadows(a.out, s) })
	})
}

func drawShadows(out *tty.Screen, shadows *explain.Shadows) {
	p := &screenLayout{Screen: out}
	if len(shadows.Trials) == 0 {
		p.heading("No shadow run has a verdict yet. " +
			"To start one, name your tiers in gasto.toml, add this, and restart `gasto serve`:")
		drawPolicy(out, policy.Scope{Agent: "classifier"}.TOML(`shadow = "economy"`))
	}
	for i := range shadows.Trials {
		drawTrial(p, &shadows.Trials[i])
	}
}

func drawTrial(p *screenLayout, t *explain.ShadowTrial) {
	words := phrase.DescribeTrial(t)
	p.heading(words.Title)
	p.text("Agrees", tty.Plain.Of(words.Agrees))
	p.text("Saves", tty.Plain.Of(words.Saves))
	switch t.Advice {
	case policy.Switch:
		p.text("Advice", tty.Accent.Of(words.Advice))
		drawPolicy(p.Screen, t.Policy)
	case policy.Stay:
		p.text("Advice", tty.Warning.Of(words.Advice))
	default:
		p.text("Advice", tty.Plain.Of(words.Advice))
	}
}

// drawPolicy writes lines of gasto.toml so that they can be pasted.
func drawPolicy(out *tty.Screen, lines string) {
	out.Line()
	for line := range strings.Lines(lines) {
		out.Line(tty.Accent.Of("    " + strings.TrimSuffix(line, "\n")))
	}
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
)

type whyOptions struct {
	compare, format string
	all             bool
}

func init() { register((*app).whyCommand) }

func (a *app) whyCommand() *cobra.Command {
	var o whyOptions
	cmd := &cobra.Command{
		Use:   "why [RUN]",
		Short: "Name each cause of cost, with its dollars and its cure",
		Long: `Splits the bill into its parts, and lists the causes of cost, the dearest first.
A finding's dollars are what the same calls would have cost less with its cure.
No model is called, and no text is read.

With RUN, which is any unique start of an id, shows that run's cost call by
call, with the jumps named. With --compare, explains the change from the period
before to the latest one with any spend.`,
		Example: `  gasto why --since 30d
  gasto why 64b94d5e
  gasto why --compare week
  gasto why --where project=shop --format markdown`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeRun,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.why(cmd.Context(), args, o) },
	}
	cmd.Flags().StringVar(&o.compare, "compare", "", "explain the change from the `period` before: day, week or month")
	cmd.Flags().StringVar(&o.format, "format", "text", "the `format`: text, markdown or json")
	cmd.Flags().BoolVar(&o.all, "all", false, "show all the evidence and warnings, or every call of a long run")
	complete(cmd, "compare", cobra.FixedCompletions([]string{"day", "week", "month"}, cobra.ShellCompDirectiveNoFileComp))
	complete(cmd, "format", cobra.FixedCompletions([]string{"text", "markdown", "json"}, cobra.ShellCompDirectiveNoFileComp))
	a.addFilterFlags(cmd)
	return cmd
}

func (a *app) why(ctx context.Context, args []string, o whyOptions) error {
	var p page
	switch o.format {
	case "text":
		p = &screenPage{Screen: a.out}
	case "markdown", "md":
		p = markdownPage{a.stdout}
	case "json":
		a.json = true
	default:
		return usageError("--format takes text, markdown or json")
	}
	if o.compare != "" && (len(args) > 0 || a.filter.Since != "") {
		return usageError("--compare takes neither a run nor --since; choose its period with --until")
	}
	q, err := a.query(ctx)
	if err != nil {
		return err
	}

	w := whyPage{page: p, zone: q.Now.Location(), all: o.all}
	switch {
	case o.compare != "":
		comparison, err := a.answers().Compare(ctx, q, o.compare)
		return a.show(comparison, err, func() { w.comparison(comparison) })
	case len(args) > 0:
		story, err := a.answers().WhyRun(ctx, q, args[0])
		return a.show(story, err, func() { w.story(story) })
	}
	return a.whyAll(ctx, q, w)
}

// show writes an answer as JSON or draws it, unless there was an error.
func (a *app) show(answer any, err error, draw func()) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(answer)
	}
	draw()
	return nil
}

func (a *app) whyAll(ctx context.Context, q report.Query, w whyPage) error {
	d, err := a.answers().Why(ctx, q)
	return a.show(d, err, func() {
		if d.UnpricedCalls == 0 && d.Total == 0 {
			a.drawNothing()
			return
		}
		if asOf := phrase.AsOf(d.AsOf); asOf != "" {
			w.text("", tty.Warning.Of(asOf))
		}
		w.diagnosis(d)
		w.heading("Next")
		w.text("", tty.Dim.Of("`gasto why RUN` shows a run call by call, and --all adds more proof. "+listPrices))
	})
}

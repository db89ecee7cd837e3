package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

func init() { register((*app).budgetsCommand) }

func (a *app) budgetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "budgets",
		Short: "Show, set and remove budgets",
		Long: `A budget limits the spend that matches a filter, in each day, week or month. Spend
from every source counts, and an alert is raised at 75% and at 95%.`,
		Args: cobra.NoArgs,
		RunE: a.inLedger(func(ctx context.Context, _ []string) error {
			return a.showBudgets(a.answers().Budgets(ctx, a.workspace, time.Now()))
		}),
	}
	a.addWorkspaceFlag(cmd)
	cmd.AddCommand(a.setBudgetCommand(), &cobra.Command{
		Use: "remove NAME", Short: "Remove a budget", Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLedger(func(ctx context.Context, args []string) error {
			if err := a.orders().RemoveBudget(ctx, a.workspace, args[0]); err != nil {
				return err
			}
			return a.showBudgets(a.answers().Budgets(ctx, a.workspace, time.Now()))
		}),
	})
	return cmd
}

func (a *app) setBudgetCommand() *cobra.Command {
	var change limit.BudgetChange
	cmd := &cobra.Command{
		Use:   "set NAME --limit USD --per day|week|month",
		Short: "Make a budget, or change the flags that are given",
		Example: `  gasto budgets set shop --limit 300 --per month --where project=shop
  gasto budgets set people --limit 20 --per day --each user
  gasto budgets set shop --limit 400`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.Var(moneyFlag{&change.Limit}, "limit", "the most that may be spent in a period")
	flags.StringVar((*string)(&change.Per), "per", "", "the `period`: day, week or month")
	flags.StringVar((*string)(&change.Zone), "tz", "", "the `zone` in which periods begin (default: this machine's, or the team's server's)")
	where := flags.StringArray("where", nil, "only spend with this `DIM=VALUE` or DIM!=VALUE; '' takes the filter away")
	each := flags.StringArray("each", nil, "give the whole limit to each value of this `DIM`; '' pools them")
	strict := flags.Bool("strict", false, "admit only the calls that fit at their worst")
	complete(cmd, "per", cobra.FixedCompletions([]string{"day", "week", "month"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = a.inLedger(func(ctx context.Context, args []string) error {
		change.Each = ifGiven(cmd, "each", new(strings.Join(*each, ","))) // several are refused, as a list is
		change.Where, change.Strict = ifGiven(cmd, "where", where), ifGiven(cmd, "strict", strict)
		return a.showBudgets(a.orders().ChangeBudget(ctx, a.workspace, args[0], change))
	})
	return cmd
}

// ifGiven returns a flag's value, or nil if the command line lacks the flag.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

func (a *app) showBudgets(all ledger.Budgets, err error) error {
	a.warnOf(all.Warnings)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(all)
	case len(all.Budgets) == 0:
		a.out.Paragraph("", tty.Plain.Sprintf("There are no budgets. Make one with %s.", a.hint("budgets set", "NAME", "--limit", "100", "--per", "month")))
		return nil
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "budget"}, {Title: "limit", Number: true}, {Title: "per", Exact: true}, {Title: "spent", Number: true},
		{Title: "held", Number: true, Spare: 1}, {Title: "left", Number: true}, {Title: "share", Number: true}, {Title: "runs out", Exact: true},
		{Title: "covers", Spare: 2},
	}}
	unconfirmed := slices.ContainsFunc(all.Budgets, func(b ledger.Budget) bool {
		return b.Unconfirmed > 0 || slices.ContainsFunc(b.Values, func(use ledger.BudgetUse) bool { return use.Unconfirmed > 0 })
	})
	if unconfirmed {
		table.Columns = slices.Insert(table.Columns, 4, tty.Column{Title: "unconfirmed", Number: true})
	}
	for _, b := range all.Budgets {
		head := []tty.Span{tty.Accent.Of(b.Name), tty.Plain.Of(b.Limit.String()), tty.Plain.Of(string(b.Per))}
		cells := budgetCells(b, b.BudgetUse, unconfirmed)
		if len(b.Values) > 0 {
			cells = make([]tty.Span, len(cells))
		}
		table.Row(append(append(head, cells...), tty.Dim.Of(budgetScope(b)))...)
		for _, use := range b.Values {
			name := valueCell(use.Value)
			table.Row(append(append([]tty.Span{name.Style.Of("  " + name.Text), {}, {}}, budgetCells(b, use, unconfirmed)...), tty.Span{})...)
		}
	}
	a.out.Table(&table)
	a.out.Line()
	for _, b := range all.Budgets {
		if b.Broken != "" {
			a.out.Paragraph("", tty.Danger.Sprintf("The budget %s is broken: %s. Change it with %s.", b.Name, b.Broken, a.hint("budgets set", b.Name)))
		}
	}
	if unconfirmed {
		a.out.Paragraph("", tty.Dim.Of("Unconfirmed is what calls that were cut off may have cost beyond their estimates."))
	}
	a.out.Paragraph("", tty.Dim.Of("Held is set aside for work in flight. The forecast keeps the pace of this period so far."))
	return nil
}

func budgetCells(b ledger.Budget, use ledger.BudgetUse, unconfirmed bool) []tty.Span {
	style := tty.Plain
	forecast := tty.Dim.Of("not " + (&limit.Budget{Per: b.Per}).Current())
	switch {
	case b.Broken != "":
		forecast = tty.Danger.Of("broken")
	case use.RanOut(b.Limit):
		style = tty.Danger
		forecast = tty.Danger.Of("has run out")
	case use.RunsOut != nil && b.Per == limit.Day:
		style = tty.Warning
		forecast = tty.Warning.Of(use.RunsOut.Format("today at 15:04"))
	case use.RunsOut != nil:
		style = tty.Warning
		forecast = tty.Warning.Of(use.RunsOut.Format("Mon 2 Jan"))
	}
	cells := []tty.Span{tty.Plain.Of(use.Spent.String())}
	if unconfirmed {
		cells = append(cells, tty.Plain.Of(use.Unconfirmed.String()))
	}
	return append(cells, tty.Plain.Of(use.Held.String()), style.Of(use.Left.String()), style.Of(percent(use.Spent, b.Limit)), forecast)
}

func budgetScope(b ledger.Budget) string {
	scope := cmp.Or(strings.Join(b.Where, " "), "all spend")
	if b.Each != "" {
		scope += ", each " + b.Each
	}
	if b.Strict {
		scope += ", strict"
	}
	return fmt.Sprintf("%s (%s)", scope, b.Zone)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/service"
)

func init() { register(budgetsCommand) }

func budgetsCommand(a *app) *cobra.Command {
	cmd := workspaceCommand(a, &cobra.Command{
		Use:   "budgets",
		Short: "Show, set and remove budgets",
		Long: `A budget limits the spend that matches a filter, in each day, week or month. Spend
from every source counts, and an alert is raised at 75% and at 95%.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		return a.showBudgets(call(ctx, a, service.ListBudgets, service.None{}))
	})
	a.addWorkspaceFlag(cmd)
	cmd.AddCommand(setBudgetCommand(a), removeBudgetCommand(a))
	return cmd
}

func removeBudgetCommand(a *app) *cobra.Command {
	return workspaceCommand(a, &cobra.Command{
		Use: "remove NAME", Short: "Remove a budget", Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, args []string) error {
		return a.showBudgets(call(ctx, a, service.RemoveBudget, service.BudgetName{Name: args[0]}))
	})
}

func setBudgetCommand(a *app) *cobra.Command {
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
	flags.StringVar((*string)(&change.Zone), "tz", "",
		"the `zone` in which periods begin (default: this machine's, or the team's server's)")
	where := flags.StringArray("where", nil, "only spend with this `DIM=VALUE` or DIM!=VALUE; '' takes the filter away")
	each := flags.StringArray("each", nil, "give the whole limit to each value of this `DIM`; '' pools them")
	strict := flags.Bool("strict", false, "admit only the calls that fit at their worst")
	complete(cmd, "per", oneOf("day", "week", "month"))
	return workspaceCommand(a, cmd, func(ctx context.Context, args []string) error {
		change.Each = ifGiven(cmd, "each", new(strings.Join(*each, ","))) // a repeated flag is then refused as a list
		change.Where = ifGiven(cmd, "where", where)
		change.Strict = ifGiven(cmd, "strict", strict)
		return a.showBudgets(call(ctx, a, service.SetBudget, service.BudgetRequest{Name: args[0], Body: change}))
	})
}

func (a *app) showBudgets(all ledger.Budgets, err error) error {
	drawWarnings(a.errs, all.Warnings...)
	return a.show(all, err, func() { drawBudgets(a.out, all.Budgets, a.workspace) })
}

func drawBudgets(out *tty.Screen, budgets []ledger.Budget, workspace string) {
	if len(budgets) == 0 {
		example := quoteCommand(workspace, "budgets set", "NAME", "--limit", "100", "--per", "month")
		paragraph(out, "There are no budgets. Make one with "+example+".")
		return
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "budget"}, {Title: "limit", Number: true}, {Title: "per", NeverTruncate: true},
		{Title: "spent", Number: true},
		{Title: "held", Number: true, DropOrder: 1}, {Title: "left", Number: true}, {Title: "share", Number: true},
		{Title: "runs out", NeverTruncate: true}, {Title: "covers", DropOrder: 2},
	}}
	hasUnconfirmed := func(use ledger.BudgetUse) bool { return use.Unconfirmed > 0 }
	unconfirmed := slices.ContainsFunc(budgets, func(b ledger.Budget) bool {
		return hasUnconfirmed(b.BudgetUse) || slices.ContainsFunc(b.Values, hasUnconfirmed)
	})
	if unconfirmed {
		table.Columns = slices.Insert(table.Columns, 4, tty.Column{Title: "unconfirmed", Number: true})
	}
	for _, b := range budgets {
		head := []tty.Span{tty.Accent.Of(b.Name), dollars(b.Limit), tty.Plain.Of(string(b.Per))}
		cells := budgetCells(b, b.BudgetUse, unconfirmed)
		if len(b.Values) > 0 {
			clear(cells)
		}
		table.Row(slices.Concat(head, cells, []tty.Span{tty.Dim.Of(budgetScope(b))})...)
		for _, use := range b.Values {
			name := valueCell(use.Value)
			head := []tty.Span{name.Style.Of("  " + name.Text), {}, {}}
			table.Row(slices.Concat(head, budgetCells(b, use, unconfirmed), []tty.Span{{}})...)
		}
	}
	out.Table(&table)
	out.Line()
	for _, b := range budgets {
		if b.Broken != "" {
			out.Paragraph("", tty.Danger.Sprintf("The budget %s is broken: %s. Change it with %s.",
				b.Name, b.Broken, quoteCommand(workspace, "budgets set", b.Name)))
		}
	}
	if unconfirmed {
		footnote(out, "Unconfirmed is what calls that were cut off may have cost beyond their estimates.")
	}
	footnote(out, "Held is set aside for work in flight. The forecast keeps the pace of this period so far.")
}

func budgetCells(b ledger.Budget, use ledger.BudgetUse, unconfirmed bool) []tty.Span {
	style := tty.Plain
	forecast := tty.Dim.Of("not " + (&limit.Budget{Per: b.Per}).CurrentPeriodName())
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
	cells := []tty.Span{dollars(use.Spent)}
	if unconfirmed {
		cells = append(cells, dollars(use.Unconfirmed))
	}
	share := english.Percent(use.Spent, b.Limit)
	return append(cells, dollars(use.Held), style.Of(use.Left.String()), style.Of(share), forecast)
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

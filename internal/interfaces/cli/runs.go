package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/sheet"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

const defaultRunsShown = 20

type runsOptions struct {
	sort, state                   string
	page                          report.Page
	all, asCSV, spread, estimates bool
}

func init() { register((*app).runsCommand) }

func (a *app) runsCommand() *cobra.Command {
	var o runsOptions
	cmd := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List runs, show one in full, or start and end your own",
		Long: `Lists runs, the latest first. A client's session is a run, and each subagent is
a child run. With RUN, which is any unique start of an id, draws that run's tree
with its tools in order. With --spread, shows what share of the runs and of the
money lies in each band of size.`,
		Example: `  gasto runs --sort cost --since 30d
  gasto runs --state waiting
  gasto runs 64b94d5e
  gasto runs --spread`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeRun,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.runs(cmd, args, o) },
	}
	cmd.Flags().StringVar(&o.sort, "sort", "recent", "the `order`: recent or cost")
	cmd.Flags().IntVar(&o.page.Limit, "limit", 0, "list at most `N` runs (default 20 in a table, and all in JSON and CSV)")
	cmd.Flags().IntVar(&o.page.Offset, "offset", 0, "leave out the first `N` runs")
	cmd.Flags().BoolVar(&o.all, "all", false, "show every run, or every tool of a long run")
	cmd.Flags().BoolVar(&o.spread, "spread", false, "show the share of runs and of money in bands of tokens and of cost")
	cmd.Flags().BoolVar(&o.estimates, "estimates", false, "compare estimates with final costs, by agent")
	cmd.Flags().StringVar(&o.state, "state", "", "only runs in this `state`; waiting covers every wait and escalated, the overdue first")
	complete(cmd, "state", cobra.FixedCompletions(report.RunStates(), cobra.ShellCompDirectiveNoFileComp))
	complete(cmd, "sort", cobra.FixedCompletions([]string{"recent", "cost"}, cobra.ShellCompDirectiveNoFileComp))
	addCSVFlag(cmd, &o.asCSV)
	a.addFilterFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("estimates", "spread")
	cmd.MarkFlagsMutuallyExclusive("estimates", "csv")
	for _, below := range a.runCommands() {
		a.addWorkspaceFlag(below)
		cmd.AddCommand(below)
	}
	return cmd
}

func (a *app) runs(cmd *cobra.Command, args []string, o runsOptions) error {
	if o.sort != "recent" && o.sort != "cost" || o.page.Limit < 0 || o.page.Offset < 0 {
		return usageError("--sort takes recent or cost, and --limit and --offset a number of runs")
	}
	if (o.spread || o.estimates) && (len(args) > 0 || o.page != report.Page{} || o.state != "" || cmd.Flags().Changed("sort")) {
		return usageError("--spread and --estimates sum all runs, and take no RUN, --state, --sort, --limit or --offset; narrow them with --where")
	}
	if o.state != "" && len(args) > 0 {
		return usageError("--state narrows the list, and takes no RUN")
	}
	ctx := cmd.Context()
	q, err := a.query(ctx)
	switch {
	case err != nil:
		return err
	case o.spread:
		return a.spread(ctx, q, o.asCSV)
	case o.estimates:
		return a.estimates(ctx, q)
	case len(args) == 1:
		return a.oneRun(ctx, q, args[0], o)
	}
	return a.listRuns(ctx, q, o)
}

func (a *app) oneRun(ctx context.Context, q report.Query, prefix string, o runsOptions) error {
	tree, err := a.answers().FullTree(ctx, q, "", prefix)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(map[string]any{"runs": tree})
	case o.asCSV:
		return a.writeRunsCSV(mapped(tree, func(run ledger.FullRun) report.Run { return run.Run }))
	}
	a.drawTree(tree, o.all)
	return nil
}

func (a *app) listRuns(ctx context.Context, q report.Query, o runsOptions) error {
	if o.page.Limit == 0 && !o.all && !a.json && !o.asCSV {
		o.page.Limit = defaultRunsShown
	}
	list, err := a.answers().ChosenRuns(ctx, q, report.RunChoice{State: o.state, ByCost: o.sort == "cost", Page: o.page})
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(list)
	case o.asCSV:
		return a.writeRunsCSV(list.Runs)
	case list.Count == 0 && o.state != "":
		a.out.Line(tty.Plain.Sprintf("No run is %s.", o.state))
	case list.Count == 0:
		a.drawNothing()
	default:
		a.drawRuns(list)
	}
	return nil
}

func (a *app) writeRunsCSV(runs []report.Run) error {
	rows := [][]any{slices.Concat(
		[]any{"id", "parent", "depth", "trigger", "state", "client", "agent", "project", "started_at", "tree_cost_usd"}, sheet.SpendTitles)}
	for _, r := range runs {
		sum := report.Sum{Calls: r.Calls, Cost: r.Cost, Hidden: r.Hidden, Estimated: r.Estimated, UnpricedCalls: r.Unpriced, Tokens: r.Tokens}
		rows = append(rows, slices.Concat([]any{
			r.ID, *cmp.Or(r.Parent, new("")), int64(r.Depth), string(r.Trigger), string(r.State),
			r.Client, r.Agent, r.Project, r.Started.Format(time.RFC3339), r.TreeCost,
		}, sheet.SpendCells(sum)))
	}
	return a.writeCSV(rows)
}

func (a *app) drawRuns(list report.RunList) {
	table := tty.Table{Columns: []tty.Column{
		{Title: "run", Exact: true},
		{Title: "started", Exact: true, Spare: 3},
		{Title: "agent", Spare: 4},
		{Title: "project", Spare: 2},
		{Title: "trigger"},
		{Title: "state"},
		{Title: "depth", Number: true},
		{Title: "calls", Number: true, Spare: 5},
		{Title: "cost", Number: true},
		{Title: "with children", Number: true, Spare: 1},
	}}
	short := shortIDs(list.Runs, list.Similar...)
	delegated := false
	for _, run := range list.Runs {
		tree := ""
		if run.TreeCost != run.Cost || run.TreeUnpriced != run.Unpriced {
			tree, delegated = phrase.TreeCost(run), true
		}
		table.Row(
			tty.Accent.Of(short[run.ID]), tty.Plain.Of(run.Started.Format("2006-01-02 15:04")),
			valueCell(run.Agent), valueCell(run.Project), valueCell(string(run.Trigger)), stateCell(run),
			tty.Plain.Of(strconv.Itoa(run.Depth)), tty.Plain.Of(spend.Commas(run.Calls)),
			tty.Plain.Of(runCost(run)), tty.Plain.Of(tree),
		)
	}
	if !delegated {
		table.Columns[len(table.Columns)-1].Title = ""
	}
	a.out.Table(&table)
	a.out.Line()
	if len(list.Runs) < list.Count {
		a.out.Paragraph("", tty.Dim.Sprintf("%d of %s; --all lists the rest.", len(list.Runs), count(int64(list.Count), "run")))
	}
	a.out.Paragraph("", tty.Dim.Of("`gasto runs RUN` draws a run's tree. "+listPrices))
}

func runCost(run report.Run) string { return costText(run.Cost, run.Estimated, run.Unpriced > 0) }

func stateCell(run report.Run) tty.Span {
	switch run.State {
	case spend.Failed:
		return tty.Danger.Of(string(run.State))
	case spend.Succeeded:
		return tty.Plain.Of(string(run.State))
	}
	return tty.Warning.Of(string(run.State) + waitText(run))
}

// shortIDs cuts each long id to a start that tells it from the others.
func shortIDs(runs []report.Run, others ...string) map[string]string {
	const shortest, keptWhole = report.ShortIDLength, 16
	ids := slices.Clone(others)
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	short := map[string]string{}
	for i, id := range ids {
		runes, n := []rune(id), shortest
		for _, neighbour := range []int{i - 1, i + 1} {
			for neighbour >= 0 && neighbour < len(ids) && n < len(runes) && strings.HasPrefix(ids[neighbour], string(runes[:n])) {
				n++
			}
		}
		short[id] = id
		if len(runes) > keptWhole {
			short[id] = string(runes[:n])
		}
	}
	return short
}

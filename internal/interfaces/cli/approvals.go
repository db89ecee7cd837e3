package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).approvalsCommand) }

func (a *app) approvalsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List what runs wait for, and approve or deny it",
		Args:  cobra.NoArgs,
		RunE: a.inLedger(func(ctx context.Context, _ []string) error {
			return a.showApprovals(a.answers().Approvals(ctx, a.workspace, "", all))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the latest decided ones too")
	a.addWorkspaceFlag(cmd)
	cmd.AddCommand(
		a.decideCommand("approve ID", "Approve, and let the run go on", spend.Approved),
		a.decideCommand("deny ID", "Deny, and cancel the run", spend.Denied),
		a.askCommand(), a.awaitCommand(),
	)
	return cmd
}

func (a *app) decideCommand(use, short string, decision spend.Decision) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLedger(func(ctx context.Context, args []string) error {
			return a.showStanding(a.orders().Decide(ctx, a.owner(), args[0], decision))
		}),
	}
}

func (a *app) askCommand() *cobra.Command {
	var run, reason string
	cmd := &cobra.Command{
		Use: "ask ID --run RUN --reason TEXT", Short: "Make a run wait for a person's decision",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLedger(func(ctx context.Context, args []string) error {
			return a.showStanding(a.orders().AskApproval(ctx, a.owner(), run, args[0], reason))
		}),
	}
	cmd.Flags().StringVar(&run, "run", "", "the `id` of the run that asks")
	cmd.Flags().StringVar(&reason, "reason", "", "a line of `text` that says what is to be decided")
	cobra.CheckErr(cmp.Or(cmd.MarkFlagRequired("run"), cmd.MarkFlagRequired("reason")))
	return cmd
}

func (a *app) awaitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "wait ID", Short: "Wait for a decision, and exit with 0 only if it is an approval",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLedger(func(ctx context.Context, args []string) error {
			answer, err := a.answers().AwaitAnswer(ctx, a.workspace, "", args[0], cmp.Or(timeout, math.MaxInt64))
			if err == nil && a.json {
				err = a.writeJSON(answer)
			} else if err == nil && answer.State == spend.Approved {
				a.out.Line(tty.Plain.Sprintf("Approved by %s.", answer.DecidedBy))
				a.drawStop(answer.Run, answer.Stop)
			}
			if err == nil && answer.State != spend.Approved {
				return exitError{exitRefused, fmt.Errorf("approval %s is %s", answer.ID, answer.State)}
			}
			return err
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this `time` (default: never)")
	return cmd
}

func (a *app) showApprovals(list ledger.Approvals, err error) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(list)
	case len(list.Approvals) == 0:
		a.out.Line(tty.Plain.Of("No run waits for approval."))
		return nil
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "approval", Exact: true}, {Title: "run"}, {Title: "agent", Spare: 1}, {Title: "state", Exact: true}, {Title: "reason"},
	}}
	for _, approval := range list.Approvals {
		table.Row(tty.Accent.Of(approval.ID), tty.Plain.Of(approval.Run), valueCell(approval.Agent),
			tty.Plain.Of(decisionText(approval)), tty.Plain.Of(approval.Reason))
	}
	a.out.Table(&table)
	a.out.Line()
	a.out.Paragraph("", tty.Dim.Sprintf("%s lets a run go on, and %s cancels it.", a.hint("approvals approve", "ID"), a.hint("approvals deny", "ID")))
	return nil
}

func decisionText(approval ledger.Approval) string {
	switch {
	case approval.State == spend.Pending:
		return "pending for " + duration(time.Since(approval.Asked))
	case approval.DecidedBy != "":
		return string(approval.State) + " by " + approval.DecidedBy
	}
	return string(approval.State)
}

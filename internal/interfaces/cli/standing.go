package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// runCommand completes a command whose first argument is a run. It takes one argument unless it says otherwise.
func runCommand(a *app, cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.ValidArgsFunction = a.completeRun
	return workspaceCommand(a, cmd, run)
}

// showStanding shows a run's state and cost after a change. With --json it also writes a refusal.
func (a *app) showStanding(s ledger.Standing, err error) error {
	if refusal, refused := errors.AsType[*limit.Refusal](err); refused && a.json {
		return errors.Join(err, a.writeJSON(ledger.Outlook{Stop: refusal}))
	}
	return a.show(s, err, func() { drawStanding(a.out, s) })
}

func drawStanding(out *tty.Screen, s ledger.Standing) {
	text := " " + limit.StatePhrase(s.State)
	if !s.Withheld {
		text += ", and has spent " + phrase.Cost(s.TreeCost, 0, s.Unpriced > 0)
	}
	text += "."
	if s.Reserve > 0 {
		text += " " + s.Reserve.String() + " is reserved for it."
	}
	out.Line(tty.Plain.Of("Run "), tty.Accent.Of(s.ID), tty.Plain.Of(text))
	if s.Warning != "" {
		out.Paragraph("", tty.Warning.Of(s.Warning))
	}
	drawStop(out, s.ID, s.Stop)
}

// drawStop says why a run may not go on, unless the only reason is its own state.
func drawStop(out *tty.Screen, run string, stop *limit.Refusal) {
	if stop == nil || stop.Limit == limit.RunState && stop.Name == run && stop.Lift == "" {
		return
	}
	out.Paragraph("", tty.Warning.Of(stop.Message))
	if stop.Lift != "" {
		out.Line(tty.Plain.Of("To go on: "), tty.Accent.Of(stop.Lift))
	}
}

// showProgress is showStanding, and also fails with exitRefused if the run may not go on.
func (a *app) showProgress(s ledger.Standing, err error) error {
	if err := a.showStanding(s, err); err != nil || s.GoOn || s.State == spend.Queued {
		return err
	}
	return exitError{exitRefused, fmt.Errorf("run %s may not go on", s.ID)}
}

package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// exitRefused is the exit status when a run may not start or go on.
const exitRefused = 4

// addWorkspaceFlag lets a command and those below it work in another workspace.
func (a *app) addWorkspaceFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.workspace, "workspace", spend.DefaultWorkspace, "the `name` of the workspace")
}

// inLedger makes a command's RunE, which first brings the workspace up to date.
// The local logs are read too, since their spend counts against every cap.
func (a *app) inLedger(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.catchUp(cmd.Context()); err != nil {
			return err
		}
		if err := a.checkWorkspace(cmd.Context()); err != nil {
			return err
		}
		err := run(cmd.Context(), args)
		if _, refused := errors.AsType[*limit.Refusal](err); refused {
			return exitError{exitRefused, err}
		}
		return err
	}
}

const ownerName = "cli"

// owner is the key of whoever can open the database.
func (a *app) owner() *access.Key {
	return &access.Key{Workspace: a.workspace, Name: ownerName, Role: access.Admin}
}

// hint writes a command for the workspace, to stand in a sentence.
func (a *app) hint(verb string, flags ...string) string {
	return "`" + limit.Command(a.workspace, verb, "", flags...) + "`"
}

func (a *app) warnOf(warnings []string) {
	for _, warning := range warnings {
		a.errs.Line(tty.Warning.Of("gasto: " + warning))
	}
}

// showStanding tells how a run stands after a change.
func (a *app) showStanding(s ledger.Standing, err error) error {
	if refusal, refused := errors.AsType[*limit.Refusal](err); refused && a.json {
		return errors.Join(err, a.writeJSON(ledger.Outlook{Stop: refusal}))
	} else if err != nil {
		return err
	} else if a.json {
		return a.writeJSON(s)
	}
	text := " " + limit.StatePhrase(s.State) + "."
	if !s.Withheld {
		text = " " + limit.StatePhrase(s.State) + ", and has spent " + costText(s.TreeCost, 0, s.Unpriced > 0) + "."
	}
	if s.Reserve > 0 {
		text += " " + s.Reserve.String() + " is reserved for it."
	}
	a.out.Line(tty.Plain.Of("Run "), tty.Accent.Of(s.ID), tty.Plain.Of(text))
	if s.Warning != "" {
		a.out.Paragraph("", tty.Warning.Of(s.Warning))
	}
	a.drawStop(s.ID, s.Stop)
	return nil
}

// drawStop says why a run may not go on, unless its own state has said it all.
func (a *app) drawStop(run string, stop *limit.Refusal) {
	if stop == nil || stop.Limit == limit.RunState && stop.Name == run && stop.Lift == "" {
		return
	}
	a.out.Paragraph("", tty.Warning.Of(stop.Message))
	if stop.Lift != "" {
		a.out.Line(tty.Plain.Of("To go on: "), tty.Accent.Of(stop.Lift))
	}
}

// showProgress is showStanding for a script that goes on only if it may.
func (a *app) showProgress(s ledger.Standing, err error) error {
	if err := a.showStanding(s, err); err != nil || s.GoOn || s.State == spend.Queued {
		return err
	}
	return exitError{exitRefused, fmt.Errorf("run %s may not go on", s.ID)}
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/execgateway"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

func init() {
	register(execCommand)
	register(execClientCommand)
}

func execCommand(a *app) *cobra.Command {
	var flags limitFlags
	cmd := &cobra.Command{
		Use:   "exec [--max-cost USD] -- COMMAND...",
		Short: "Run any agent as one capped run",
		Long: `Runs a command with its calls going through a private gateway, which holds them
to the limits given and to your budgets. It needs no server and no config, and
leaves your logins and keys as they are. A command whose calls gasto can tell
would go elsewhere is not started. The cost goes to standard error, and the exit
status is the command's.`,
		Example: `  gasto exec --max-cost 5 -- claude -p "Fix the failing test"
  gasto exec --max-cost 1 --max-duration 10m -- python agent.py`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var limits limit.Limits
			flags.apply(&limits)
			if err := limits.Check(); err != nil {
				return exitError{exitUsage, err}
			}
			return runExec(cmd.Context(), a, limits, args)
		},
	}
	cmd.Flags().SetInterspersed(false) // the flags after the command's name are the command's
	flags.addTo(cmd)
	for _, name := range []string{"max-rounds", "target-score"} { // rounds are reported only through the API
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

func runExec(ctx context.Context, a *app, limits limit.Limits, args []string) error {
	stillWaiting := func() {
		if !a.json {
			a.errs.Line(tty.Plain.Of("gasto: waiting for the cost of an answer that is still coming; " +
				"Ctrl-C books an estimate."))
		}
	}
	result, err := launch.Exec(ctx, launch.Options{
		Args: args, Limits: limits, Open: opener(a, a.catchUp),
		Listen: func(ctx context.Context, run *launch.Run) (launch.Server, error) {
			return execgateway.Listen(ctx, run, stillWaiting)
		},
	})
	if err == nil {
		err = showExecResult(a, result)
	}
	return withStatusOf(args[0], result.Status, err)
}

// withStatusOf makes gasto exit with a program's status, unless that is zero.
func withStatusOf(program string, status int, err error) error {
	if status == 0 {
		return err
	}
	return exitError{status, cmp.Or(err, fmt.Errorf("%s exited with status %d", program, status))}
}

// showExecResult writes to standard error, since standard output is the command's.
func showExecResult(a *app, result launch.Result) error {
	for line := range strings.Lines(result.Warnings) {
		a.errs.Line(tty.Warning.Of("gasto: "), tty.Plain.Of(strings.TrimSpace(line)))
	}
	if a.json {
		return json.NewEncoder(os.Stderr).Encode(result)
	}
	if stop := result.Stop; stop != nil {
		text := stop.Error()
		// The run is over, so its own limit can no longer be lifted.
		if slices.Contains(limit.Kinds, stop.Limit) && stop.Name == result.Run {
			text = fmt.Sprintf("%s To go further, run it again with --max-%s %s.",
				stop.Message, stop.Limit, stop.Limit.Format(stop.Raised))
		}
		a.errs.Line(tty.Warning.Of("gasto: a limit stopped it. "), tty.Plain.Of(text))
	}
	if result.Uncappable != nil {
		a.errs.Line(tty.Warning.Of("gasto: "), tty.Plain.Of(*result.Uncappable))
	}
	switch {
	case result.Calls > 0:
		cost := phrase.Cost(result.Cost, result.Estimated, result.UnpricedCalls > 0)
		calls := english.Count(result.Calls, "call")
		a.errs.Line(tty.Plain.Sprintf("gasto: %s in %s; see `gasto runs %s`", cost, calls, result.Run))
	case result.Stop == nil && result.Uncappable == nil:
		a.errs.Line(tty.Warning.Of("gasto: no call came through. "),
			tty.Plain.Of("If the command made any, it sent them elsewhere, and they were not capped."))
	}
	return nil
}

// execClientCommand is run by the scripts that `gasto exec` puts on its command's PATH.
func execClientCommand(*app) *cobra.Command {
	return concernsThisMachine(&cobra.Command{
		Use:                launch.ScriptCommand + " ADDRESS_FILE CLIENT [ARGUMENT...]",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			addressFile := args[0]
			dir, _ := os.Getwd() // without a working directory there is no project
			in := settings.Invocation{Client: args[1], Args: args[2:], Dir: dir, Env: os.Environ()}
			if err := execgateway.Redirect(cmd.Context(), addressFile, &in); err != nil {
				return launch.NotStarted(in.Client, err)
			}
			status, err := launch.StartClient(in, filepath.Dir(addressFile))
			return withStatusOf(in.Client, status, err)
		},
	})
}

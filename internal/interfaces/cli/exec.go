package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Exit statuses that shells give a command.
const exitCannotRun, exitNotFound, exitSignalled = 126, 127, 128

func init() { register((*app).execCommand) }

func (a *app) execCommand() *cobra.Command {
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
			return a.exec(cmd.Context(), limits, args)
		},
	}
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	flags.addTo(cmd)
	for _, name := range []string{"max-rounds", "target-score"} { // only the API hears of rounds
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

// executed is what became of a command. It is what --json writes.
type executed struct {
	Run string `json:"run"`
	report.Spent
	// Stop is the latest refusal, if a call met one.
	Stop   *limit.Refusal `json:"stop"`
	Status int            `json:"exit_status"`
	// TurnedAway is why a call or a client was refused that could not have been capped.
	TurnedAway *string `json:"turned_away,omitempty"`
}

func (a *app) exec(ctx context.Context, limits limit.Limits, args []string) (err error) {
	if outer := os.Getenv(execRunVariable); outer != "" {
		return usageError("this is inside run %s of `gasto exec` already, and each call would count twice; run the command by itself", outer)
	}
	command := exec.Command(args[0], args[1:]...)
	if command.Err != nil {
		return exitError{exitNotFound, command.Err}
	}
	// A session that is resumed must have its past on record, or that would count as new.
	if err := a.catchUp(ctx); err != nil {
		return err
	}
	client, firstArg := launch.FindClient(args)
	run := execRun(cmp.Or(client, launch.ProgramName(args[0])))
	g, err := a.newPrivateGateway(ctx, run)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = g.point(command, client, firstArg); err == nil {
		err = a.beginExec(ctx, run, limits)
	}
	if err != nil {
		return errors.Join(err, g.close(ctx, 0, func() {}))
	}

	a.Meter.PrepareToServe()
	g.start()
	status, runErr := runAttached(command)
	drain := execDrain
	if status > exitSignalled {
		drain = execHurriedDrain
	}
	closeErr := g.close(ctx, drain, func() {
		if !a.json {
			a.errs.Line(tty.Plain.Of("gasto: waiting for the cost of an answer that is still coming; Ctrl-C books an estimate."))
		}
	})
	result := executed{Run: run.ID, Stop: g.refusal.Load(), Status: status, TurnedAway: g.turnedAway.Load()}
	if err = errors.Join(runErr, closeErr, a.endExec(ctx, run, limits, &result)); err == nil {
		err = a.tellExecuted(result, g.log.String())
	}
	if status != 0 {
		return exitError{status, cmp.Or(err, fmt.Errorf("%s exited with status %d", args[0], status))}
	}
	return err
}

func execRun(program string) spend.Run {
	now := spend.InstantOf(time.Now())
	dir, _ := os.Getwd() // without one the run has no project
	return spend.Run{
		RunKey: spend.RunKey{ID: "exec-" + strings.ToLower(rand.Text()[:10])}, Trigger: spend.ByTask, State: spend.Running,
		Labels:  spend.Labels{spend.Agent: spend.Name(program), spend.Project: source.Project(dir)},
		Started: now, Ended: now, HiddenKnown: true,
	}
}

func (a *app) beginExec(ctx context.Context, run spend.Run, limits limit.Limits) error {
	if _, err := a.Meter.Record(ctx, spend.DefaultWorkspace, spend.Batch{Runs: []spend.Run{run}}); err != nil {
		return err
	}
	return a.limitExec(ctx, run, limits)
}

func (a *app) limitExec(ctx context.Context, run spend.Run, limits limit.Limits) (err error) {
	if !limits.Empty() {
		_, err = a.Ledger.Runs().Lift(ctx, spend.DefaultWorkspace, run.RunKey, limits, execKeyName)
	}
	return err
}

// endExec closes the run, and fills in what it spent.
func (a *app) endExec(ctx context.Context, run spend.Run, limits limit.Limits, result *executed) (err error) {
	// A session stays in the run's tree, and may be resumed with no cap in mind.
	for kind := range limits.Max {
		if kind == limit.MaxCost || kind == limit.MaxCalls || kind == limit.MaxDuration || kind == limit.MaxContext {
			limits.Max[kind] = limit.None
		}
	}
	if err := a.limitExec(ctx, run, limits); err != nil {
		return err
	}
	run.State = spend.Succeeded
	run.Ended = spend.InstantOf(time.Now())
	if result.Status != 0 {
		run.State = spend.Failed
		run.ErrorCode = fmt.Sprint("exit_", result.Status)
		if result.Stop != nil {
			run.ErrorCode = "limit_" + string(result.Stop.Limit)
		}
	}
	if _, err := a.Meter.Record(ctx, spend.DefaultWorkspace, spend.Batch{Runs: []spend.Run{run}}); err != nil {
		return err
	}
	result.Spent, err = a.Reader.SpentUnder(ctx, spend.DefaultWorkspace, run.RunKey)
	return err
}

func (a *app) tellExecuted(result executed, log string) error {
	for line := range strings.Lines(log) {
		a.errs.Line(tty.Warning.Of("gasto: "), tty.Plain.Of(strings.TrimSpace(line)))
	}
	if a.json {
		return json.NewEncoder(os.Stderr).Encode(result) // standard output is the command's
	}
	if stop := result.Stop; stop != nil {
		text := stop.Error()
		if slices.Contains(limit.Kinds, stop.Limit) && stop.Name == result.Run { // the run is over, and past lifting
			text = fmt.Sprintf("%s To go further, run it again with --max-%s %s.", stop.Message, stop.Limit, stop.Limit.Format(stop.Raised))
		}
		a.errs.Line(tty.Warning.Of("gasto: a limit stopped it. "), tty.Plain.Of(text))
	}
	if result.TurnedAway != nil {
		a.errs.Line(tty.Warning.Of("gasto: "), tty.Plain.Of(*result.TurnedAway))
	}
	switch {
	case result.Calls > 0:
		a.errs.Line(tty.Plain.Sprintf("gasto: %s in %s; see `gasto runs %s`",
			costText(result.Cost, result.Estimated, result.UnpricedCalls > 0), count(result.Calls, "call"), result.Run))
	case result.Stop == nil && result.TurnedAway == nil:
		a.errs.Line(tty.Warning.Of("gasto: no call came through. "), tty.Plain.Of("If the command made any, it sent them elsewhere, and they were not capped."))
	}
	return nil
}

// runAttached runs a command in gasto's place, and returns the status that a
// shell would give it.
func runAttached(command *exec.Cmd) (status int, err error) {
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	// A signal is the command's affair: the gateway must last for as long as it does.
	signals := make(chan os.Signal, 8)
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup, which the command then inherits
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)

	if err := command.Start(); errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, err
	} else if err != nil {
		return exitCannotRun, err
	}
	atTerminal := slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) })
	go func() {
		for s := range signals {
			// A terminal sends these to the command too, and a second Ctrl-C means more than one.
			if !atTerminal || s != os.Interrupt && s != syscall.SIGQUIT {
				_ = command.Process.Signal(s) // it may have ended
			}
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return exitFailed, err
	}
	if wait, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return exitSignalled + int(wait.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}

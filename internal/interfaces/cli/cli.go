// Package cli is gasto's command line: a file for each command. It holds no
// rules and no SQL.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

// Exit statuses. Scripts rely on them.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitPartial     = 3 // some of the input was read, and some could not be
	exitInterrupted = 130
)

// exitError is an error with an exit status of its own.
type exitError struct {
	status int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// gasto makes much garbage and keeps little, so the collector would run all the
// time. A ballast that is never touched takes no memory, and makes it wait for
// that much more garbage, without multiplying a heap that is large already.
const ballastBytes = 32 << 20

// Main runs gasto with the process's arguments, and returns its exit status.
func Main() int {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	stdout := bufio.NewWriter(os.Stdout)
	a := &app{
		stdout: stdout,
		out:    tty.NewScreen(stdout, os.Stdout, os.Getenv),
		errs:   tty.NewScreen(os.Stderr, os.Stderr, os.Getenv),
	}
	root := a.rootCommand()
	root.SetOut(stdout)
	// Whatever fails before a command begins to run is a slip in the command line.
	running := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		running = true
		return a.chooseAnswers(cmd)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !running {
		err = usageError("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	if err = cmp.Or(err, stdout.Flush(), a.close()); err == nil {
		return 0
	}
	_, _ = stdout.Flush(), a.close() // the first error is the one to tell
	if ctx.Err() != nil {
		return exitInterrupted
	}
	for line := range strings.Lines("gasto: " + err.Error()) {
		a.errs.Line(tty.Plain.Of(strings.TrimSuffix(strings.ReplaceAll(line, "\t", "  "), "\n")))
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if errors.Is(err, fault.ErrInvalid) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := a.overviewCommand()
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, thisBuild().String()
	root.PersistentFlags().BoolVar(&a.json, "json", false, "write JSON")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root
}

// commands has what makes each command. Each file adds its own.
var commands []func(*app) *cobra.Command

func register(command func(*app) *cobra.Command) { commands = append(commands, command) }

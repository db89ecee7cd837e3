package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/term"
)

// Exit statuses that shells give a command.
const exitFailed, exitCannotRun, exitNotFound, exitSignalled = 1, 126, 127, 128

// runAttached runs a command with gasto's standard streams, and returns the status
// that a shell would give it.
func runAttached(command *exec.Cmd) (status int, err error) {
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	// Signals are passed on and do not stop gasto, since the gateway must run for as long as the command does.
	signals := make(chan os.Signal, 8)
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // an ignored signal, as under nohup, stays ignored for the command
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
	go forwardSignals(signals, command.Process)
	if err := command.Wait(); command.ProcessState == nil {
		return exitFailed, err
	}
	if wait, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return exitSignalled + int(wait.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}

func forwardSignals(signals <-chan os.Signal, to *os.Process) {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	atTerminal := slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, isTerminal)
	for s := range signals {
		// A terminal sends these two to the command itself, and many commands exit on a second Ctrl-C.
		if atTerminal && (s == os.Interrupt || s == syscall.SIGQUIT) {
			continue
		}
		_ = to.Signal(s) // the command may have ended
	}
}

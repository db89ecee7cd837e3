package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/settings"
)

// command returns how a client is to run gasto, with the same files, from any folder.
func (s *setup) command(args ...string) settings.Command {
	command := settings.Command{Program: "gasto", Args: args}
	if s.team != "" { // other laptops have it on their path
		return command
	}
	if self, err := os.Executable(); err == nil && !onPath(self) {
		command.Program = filepath.ToSlash(self)
	}
	if home, err := filepath.Abs(os.Getenv("GASTO_HOME")); err == nil && os.Getenv("GASTO_HOME") != "" {
		command.Args = append(command.Args, "--home", filepath.ToSlash(home))
	}
	return command
}

// onPath reports whether the bare name finds this program, as it will after an upgrade.
func onPath(self string) bool {
	found, err := exec.LookPath("gasto")
	if err != nil {
		return false
	}
	found, err = filepath.EvalSymlinks(found)
	self, _ = filepath.EvalSymlinks(self)
	return err == nil && found == self
}

// runByClient prepares a command that Claude Code starts with no shell, which
// could have set a variable or changed the exit status.
func runByClient(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Func("home", "the `folder` of gasto's files (default: $GASTO_HOME)", func(dir string) error {
		return os.Setenv("GASTO_HOME", dir)
	})
	cmd.PreRun = func(*cobra.Command, []string) {
		// A crash would exit with 2, on which Claude Code blocks the user's work. This aborts instead.
		debug.SetTraceback("crash")
	}
	return cmd
}

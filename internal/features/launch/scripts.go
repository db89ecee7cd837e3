package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

// The command may start a client with flags, variables and a folder that gasto cannot
// know beforehand. So the command's PATH begins with a script for each client. The script
// runs `gasto exec-client`, which has the gateway redirect that invocation too, and
// then starts the real client.
const (
	// ScriptCommand is the hidden command that the scripts run.
	ScriptCommand = "exec-client"
	// RedirectPath is where the gateway takes an invocation, after its secret.
	RedirectPath = "launch"
	// startedVariable has the process ID and the path of the client that was started last.
	startedVariable = "GASTO_EXEC_STARTED"
)

// overriddenVariable is a variable that gasto set for the command, with the user's own value.
type overriddenVariable struct{ value, original string }

// NotStarted is the error for a program whose calls could not be sent through the gateway.
func NotStarted(program string, reason error) error {
	return fault.Invalid("%s was not started, since its calls could not be capped: %v", program, reason)
}

// redirectCommand sends the calls of the run's command, and of the clients that it starts, through the gateway.
func (r *Run) redirectCommand(command *exec.Cmd, client string, firstArg int) error {
	dir, _ := os.Getwd() // without a working directory there is no project
	program := command.Args[0]
	in := settings.Invocation{Client: client, Program: program, Args: command.Args[firstArg:], Dir: dir, Env: os.Environ()}
	if err := redirect(&in, r.routes); err != nil {
		return NotStarted(cmp.Or(client, program), err)
	}
	r.overridden = map[string]overriddenVariable{}
	for _, entry := range in.Env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.Contains(value, r.Secret()) {
			r.overridden[name] = overriddenVariable{value, os.Getenv(name)}
		}
	}
	scripts, err := r.writeScripts()
	in.Setenv("PATH", scripts+string(os.PathListSeparator)+cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"))
	in.Setenv(runVariable, r.Record.ID)
	command.Args = slices.Concat(command.Args[:firstArg], in.Args)
	command.Env = in.Env
	return err
}

// writeScripts returns a folder with a script for each client that is installed.
func (r *Run) writeScripts() (dir string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	addressFile, err := r.routes.WriteFile("address", []byte(r.routes.address(RedirectPath).SecretURL()))
	if err != nil {
		return "", err
	}
	dir = filepath.Dir(addressFile)
	for _, c := range redirectableClients() {
		name := c.Setup.Command
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		args := []string{ScriptCommand, filepath.ToSlash(addressFile), name}
		line := settings.Command{Program: filepath.ToSlash(self), Args: args}.Line()
		script := "#!/bin/sh\nexec " + line + ` "$@"` + "\n"
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
		if runtime.GOOS == "windows" {
			line = fmt.Sprintf(`@"%s" %s "%s" %s`, self, ScriptCommand, addressFile, name)
			script = strings.ReplaceAll(line, "%", "%%") + " %*\r\n"
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".cmd"), []byte(script), 0o700))
		}
	}
	return dir, err
}

// RedirectClient redirects a client that the command is about to start.
func (r *Run) RedirectClient(in *settings.Invocation) error {
	// gasto's variables would hide the client's own settings, so the user's values are put back first.
	for name, variable := range r.overridden {
		if in.Getenv(name) == variable.value {
			in.Setenv(name, variable.original)
		}
	}
	return redirect(in, r.routes)
}

// StartClient runs the first program on the PATH that has the client's name and is not
// in the folder of scripts. Except on Windows it replaces this process, and returns only on failure.
func StartClient(in settings.Invocation, scripts string) (status int, err error) {
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, in.Client))
		if err == nil && filepath.IsAbs(dir) && !settings.SameFile(dir, scripts) && !slices.Contains(programs, program) {
			programs = append(programs, program)
		}
	}
	// A wrapper that looks for the client on the PATH finds gasto's script. It must not be started again.
	process := fmt.Sprint(os.Getpid(), " ")
	if wrapper, again := strings.CutPrefix(os.Getenv(startedVariable), process); again {
		programs = programs[slices.Index(programs, wrapper)+1:]
	}
	if len(programs) == 0 {
		return exitNotFound, fmt.Errorf("%s is not on the path", in.Client)
	}
	in.Setenv(startedVariable, process+programs[0])

	command := exec.Command(programs[0], in.Args...)
	command.Env = in.Env
	if runtime.GOOS == "windows" {
		return runAttached(command)
	}
	return exitCannotRun, syscall.Exec(command.Path, command.Args, command.Env)
}

package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/launch"
	"github.com/gasto-dev/gasto/internal/features/settings"
)

// A client that the command starts has flags, variables and a folder of its own,
// which gasto cannot know beforehand. So the command's PATH begins with a script
// for each client. It runs `gasto exec-client`, which has the gateway point that
// launch too, and then starts the real client.
const (
	execClientName = "exec-client"
	// launchPath is where the gateway takes a launch, below its secret.
	launchPath     = "launch"
	maxLaunchBytes = 16 << 20

	// execRunVariable has the run's id.
	execRunVariable = "GASTO_EXEC_RUN"
	// execStartedVariable has the process id and the path of the client that was started last.
	execStartedVariable = "GASTO_EXEC_STARTED"
)

// givenVariable is one that gasto set for the command.
type givenVariable struct{ value, hidden string }

// point sends a command's calls through the gateway, or returns why it cannot.
func (g *privateGateway) point(command *exec.Cmd, client string, firstArg int) error {
	dir, _ := os.Getwd() // without one there is no project
	l := launch.Launch{Client: client, Program: command.Args[0], Args: command.Args[firstArg:], Dir: dir, Env: os.Environ()}
	if err := l.Point(g.routes); err != nil {
		return notStarted(cmp.Or(client, command.Args[0]), err)
	}
	g.given = map[string]givenVariable{}
	for _, entry := range l.Env {
		if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, g.routes.secret) {
			g.given[name] = givenVariable{value, os.Getenv(name)}
		}
	}
	scripts, err := g.writeClientScripts()
	l.Setenv("PATH", scripts+string(os.PathListSeparator)+cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"))
	l.Setenv(execRunVariable, g.gateway.Within.ID)
	command.Args = slices.Concat(command.Args[:firstArg], l.Args)
	command.Env = l.Env
	return err
}

func notStarted(program string, reason error) error {
	return usageError("%s was not started, since its calls could not be capped: %w", program, reason)
}

// writeClientScripts returns a folder with a script for each client that is installed.
func (g *privateGateway) writeClientScripts() (dir string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	address := launch.Address{Origin: g.routes.origin, Secret: g.routes.secret, Path: launchPath}
	addressFile, err := g.routes.WriteFile("address", []byte(address.SecretURL()))
	if err != nil {
		return "", err
	}
	dir = filepath.Dir(addressFile)
	for _, client := range settings.Names() {
		if _, err := exec.LookPath(client); err != nil {
			continue
		}
		line := settings.Command{Program: filepath.ToSlash(self), Args: []string{execClientName, filepath.ToSlash(addressFile), client}}.Line()
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, client), []byte("#!/bin/sh\nexec "+line+` "$@"`+"\n"), 0o700))
		if runtime.GOOS == "windows" {
			line = strings.ReplaceAll(fmt.Sprintf(`@"%s" %s "%s" %s`, self, execClientName, addressFile, client), "%", "%%")
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, client+".cmd"), []byte(line+" %*\r\n"), 0o700))
		}
	}
	return dir, err
}

// serveLaunch points a client that the command is about to start. Launches
// travel as gob, since arguments and variables need not be UTF-8.
func (g *privateGateway) serveLaunch(w http.ResponseWriter, r *http.Request) {
	var l launch.Launch
	err := gob.NewDecoder(io.LimitReader(r.Body, maxLaunchBytes)).Decode(&l)
	if err == nil {
		// The client's own settings may rank below a variable, so it is judged without gasto's.
		for name, given := range g.given {
			if l.Getenv(name) == given.value {
				l.Setenv(name, given.hidden)
			}
		}
		err = l.Point(g.routes)
	}
	if err != nil {
		g.turnedAway.Store(new(notStarted(l.Client, err).Error()))
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = gob.NewEncoder(w).Encode(l) // a caller that has left needs no answer
}

func init() { register((*app).execClientCommand) }

func (*app) execClientCommand() *cobra.Command {
	return &cobra.Command{
		Use: execClientName + " ADDRESS_FILE CLIENT [ARGUMENT...]", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, _ := os.Getwd() // without one there is no project
			l := launch.Launch{Client: args[1], Args: args[2:], Dir: dir, Env: os.Environ()}
			if err := askGateway(cmd.Context(), args[0], &l); err != nil {
				return notStarted(args[1], err)
			}
			return startClient(l, filepath.Dir(args[0]))
		},
	}
}

// askGateway has the gateway whose address is in a file point a launch.
func askGateway(ctx context.Context, addressFile string, l *launch.Launch) error {
	address, err := os.ReadFile(addressFile)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(l); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(address), &body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.New("the `gasto exec` that it belongs to has ended")
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body) // as much of it as came
		return errors.New(strings.TrimSpace(string(reason)))
	}
	return gob.NewDecoder(response.Body).Decode(l)
}

// startClient runs the first program on the path that has the client's name and
// is not one of the scripts.
func startClient(l launch.Launch, scripts string) error {
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, l.Client))
		if err == nil && filepath.IsAbs(dir) && !settings.SameFile(dir, scripts) && !slices.Contains(programs, program) {
			programs = append(programs, program)
		}
	}
	// A wrapper that looks for the client on the path finds the script, and must not be started again.
	process := fmt.Sprint(os.Getpid(), " ")
	if wrapper, again := strings.CutPrefix(os.Getenv(execStartedVariable), process); again {
		programs = programs[slices.Index(programs, wrapper)+1:]
	}
	if len(programs) == 0 {
		return exitError{exitNotFound, fmt.Errorf("%s is not on the path", l.Client)}
	}
	l.Setenv(execStartedVariable, process+programs[0])

	command := exec.Command(programs[0], l.Args...)
	command.Env = l.Env
	if runtime.GOOS != "windows" {
		return exitError{exitCannotRun, syscall.Exec(command.Path, command.Args, command.Env)}
	}
	status, err := runAttached(command)
	if status != 0 {
		return exitError{status, cmp.Or(err, fmt.Errorf("%s exited with status %d", l.Client, status))}
	}
	return nil
}

package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// checkScript fails if gasto has a command or a route that no step times.
func (sr *scriptRunner) checkScript(parts []part) error {
	untimed, errCommands := sr.commandsBelow()
	var served struct{ Routes []struct{ Pattern string } }
	if err := errors.Join(errCommands, sr.gastoJSON(sr.home, &served, "serve", "--routes")); err != nil {
		return err
	}
	routes := http.NewServeMux()
	for _, route := range served.Routes {
		routes.Handle(route.Pattern, http.NotFoundHandler())
		untimed = append(untimed, route.Pattern)
	}
	for _, p := range parts {
		for _, step := range p.steps {
			what := timing{step: step}.what()
			timed := func(command string) bool { return strings.HasPrefix(what+" ", command+" ") }
			if method, path, _ := strings.Cut(what, " "); method != "gasto" {
				_, pattern := routes.Handler(httptest.NewRequest(method, path, nil))
				timed = func(route string) bool { return route == pattern }
			}
			untimed = slices.DeleteFunc(untimed, timed)
		}
	}
	if len(untimed) > 0 {
		return fmt.Errorf("wide_script.txt has no step for %s", strings.Join(untimed, ", "))
	}
	return nil
}

// commandsBelow asks for the commands below one as a shell would, to complete `gasto help`.
func (sr *scriptRunner) commandsBelow(path ...string) (commands []string, err error) {
	p := sr.gastoIn(sr.home, slices.Concat([]string{"__complete", "help"}, path, []string{""})...)
	if err := p.run(); err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(p.stdout)) {
		// These two are cobra's, and read no data.
		if name, _, isCommand := strings.Cut(line, "\t"); isCommand && name != "help" && name != "completion" {
			below, err := sr.commandsBelow(append(path, name)...)
			if err != nil {
				return nil, err
			}
			commands = append(append(commands, "gasto "+strings.Join(append(path, name), " ")), below...)
		}
	}
	return commands, nil
}

package launch

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// wrappers are programs that run the command in their last arguments.
var wrappers = []string{"env", "timeout", "nice", "nohup", "time", "stdbuf", "caffeinate"}

// redirectableClients returns the clients whose calls gasto can send through a gateway.
func redirectableClients() []*client.Client {
	return slices.DeleteFunc(slices.Clone(registry.All), func(c *client.Client) bool { return c.Setup.Gateway == nil })
}

// clientWithCommand returns one of the redirectable clients, or nil.
func clientWithCommand(command string) *client.Client {
	for _, c := range redirectableClients() {
		if c.Setup.Command == command {
			return c
		}
	}
	return nil
}

// programName returns a program's name without its folder or its extension.
func programName(program string) string {
	return strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
}

// findClient returns the command of the client that a command line runs, and the
// index of the client's first argument. For any other program it returns "" and 1.
func findClient(words []string) (command string, firstArg int) {
	program := programName(words[0])
	if clientWithCommand(program) != nil {
		return program, 1
	}
	if !slices.Contains(wrappers, program) {
		return findPackage(words)
	}
	// The wrapped command follows the wrapper's flags and numbers. A client that is
	// started by its bare name is left to its script on the PATH.
	start := 1 + slices.IndexFunc(words[1:], regexp.MustCompile(`^[^-0-9]`).MatchString)
	if start == 0 || clientWithCommand(words[start]) != nil || strings.Contains(words[start], "=") {
		return "", 1
	}
	command, firstArg = findClient(words[start:])
	if command == "" {
		return "", 1
	}
	return command, start + firstArg
}

// findPackage is findClient for a package runner such as npx.
func findPackage(words []string) (command string, firstArg int) {
	program := programName(words[0])
	isManager := slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program)
	next := 1
	switch {
	case program == "npx" || program == "bunx" || program == "pnpx":
	case isManager && len(words) > 1 && slices.Contains([]string{"exec", "dlx", "x"}, words[1]):
		next++
	default:
		return "", 1
	}
	for ; next < len(words) && strings.HasPrefix(words[next], "-"); next++ {
		if words[next] == "-p" || words[next] == "--package" {
			next++
		}
	}
	if next >= len(words) {
		return "", 1
	}
	name, _, _ := strings.Cut(path.Base(words[next]), "@") // without its scope and its version
	for _, c := range redirectableClients() {
		if name == c.Setup.Command || name != "" && name == c.Setup.Package {
			return c.Setup.Command, next + 1
		}
	}
	return "", 1
}

// checkCommandLine refuses a program, such as a shell, whose arguments show that it would
// change the gateway's variables, or start a client that gasto cannot redirect.
func checkCommandLine(in *settings.Invocation) error {
	line := strings.Join(in.Args, " ")
	if err := checkVariablesStay(in.Program, line); err != nil {
		return err
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
	for i, word := range words {
		command, _ := findPackage(words[i:])
		if name := programName(word); strings.Contains(word, "/") && clientWithCommand(name) != nil {
			if _, err := exec.LookPath(word); err == nil {
				command = name
			}
		}
		if command != "" && !followsSDKVariables(in, clientWithCommand(command), line) {
			return fmt.Errorf("the command starts %s through %s, where gasto cannot give it flags; "+
				"put it on the PATH, and start it by its name", command, word)
		}
	}
	return nil
}

// checkVariablesStay refuses a command line that sets, unsets or clears the SDKs' variables.
func checkVariablesStay(program, line string) error {
	for _, sdk := range sdks {
		names := `(` + strings.Join(sdk.variables, "|") + `)`
		sets := regexp.MustCompile(`\b` + names + `=["']?http`)
		if found := sets.FindStringSubmatch(line); found != nil {
			return fmt.Errorf("the command sets %s, which would take the gateway's place; "+
				"set it before `gasto exec` instead", found[1])
		}
		unsets := regexp.MustCompile(`(?:(?:^|\s)-u ?|--unset[= ]|\bunset (?:\w+ )*)` + names + `\b`)
		if found := unsets.FindStringSubmatch(line); found != nil {
			return fmt.Errorf("the command unsets %s, which points it at the gateway; "+
				"unset it before `gasto exec` instead", found[1])
		}
	}
	clears := regexp.MustCompile(`(^|[\s/;&|("'])env (-i|-|--ignore-environment) `).MatchString(program + " " + line)
	passesThemOn := strings.Contains(line, "_BASE_URL")
	if clears && !passesThemOn {
		return errors.New("the command clears the variables that point it at the gateway; " +
			"put `env -i` before `gasto exec` instead")
	}
	return nil
}

// followsSDKVariables reports whether the variables alone would redirect a client that a command line starts.
func followsSDKVariables(in *settings.Invocation, c *client.Client, line string) bool {
	follows := c.Setup.Gateway.FollowsSDKVariables
	userFile, err := c.UserFile(in.Getenv)
	withoutArgs := settings.Invocation{Dir: in.Dir, Env: in.Env, SystemRoot: in.SystemRoot}
	return follows != nil && err == nil && follows(&withoutArgs, userFile, line)
}

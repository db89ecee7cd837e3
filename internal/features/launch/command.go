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

	"github.com/gasto-dev/gasto/internal/features/settings"
)

// prefixes are programs that run the command in their last arguments.
var prefixes = []string{"env", "timeout", "nice", "nohup", "time", "stdbuf", "caffeinate"}

// packages has the clients by the names of their packages and commands.
var packages = map[string]string{"claude": "claude", "claude-code": "claude", "codex": "codex", "gemini": "gemini", "gemini-cli": "gemini"}

// ProgramName returns a command's name without its folder or its ending.
func ProgramName(program string) string {
	return strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
}

// FindClient returns the client that a command line runs, and the index of its
// first argument. For any other command it returns "" and 1.
func FindClient(words []string) (client string, firstArg int) {
	program := ProgramName(words[0])
	if slices.Contains(settings.Names(), program) {
		return program, 1
	}
	if !slices.Contains(prefixes, program) {
		return packageRunBy(words)
	}
	// The command follows the prefix's flags and numbers. If it is started by its
	// name, it is found on the path and pointed there.
	start := 1 + slices.IndexFunc(words[1:], regexp.MustCompile(`^[^-0-9]`).MatchString)
	if start == 0 || slices.Contains(settings.Names(), words[start]) || strings.Contains(words[start], "=") {
		return "", 1
	}
	client, firstArg = FindClient(words[start:])
	if client == "" {
		return "", 1
	}
	return client, start + firstArg
}

// packageRunBy is FindClient for a command such as npx.
func packageRunBy(words []string) (client string, firstArg int) {
	next := 1
	switch program := ProgramName(words[0]); {
	case program == "npx" || program == "bunx" || program == "pnpx":
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program) && len(words) > 1 && slices.Contains([]string{"exec", "dlx", "x"}, words[1]):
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
	if packages[name] == "" {
		return "", 1
	}
	return packages[name], next + 1
}

// checkCommandLine refuses a program, such as a shell, whose arguments show that it
// would undo the gateway's variables, or start a client out of the gateway's reach.
func (l *Launch) checkCommandLine() error {
	line := strings.Join(l.Args, " ")
	for _, sdk := range sdks {
		names := `(` + strings.Join(sdk.names, "|") + `)`
		if found := regexp.MustCompile(`\b` + names + `=["']?http`).FindStringSubmatch(line); found != nil {
			return fmt.Errorf("the command sets %s, which would take the gateway's place; set it before `gasto exec` instead", found[1])
		}
		if found := regexp.MustCompile(`(?:(?:^|\s)-u ?|--unset[= ]|\bunset (?:\w+ )*)` + names + `\b`).FindStringSubmatch(line); found != nil {
			return fmt.Errorf("the command unsets %s, which points it at the gateway; unset it before `gasto exec` instead", found[1])
		}
	}
	clears := regexp.MustCompile(`(^|[\s/;&|("'])env (-i|-|--ignore-environment) `).MatchString(l.Program + " " + line)
	if passesOn := strings.Contains(line, "_BASE_URL"); clears && !passesOn {
		return errors.New("the command clears the variables that point it at the gateway; put `env -i` before `gasto exec` instead")
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
	for i, word := range words {
		client, _ := packageRunBy(words[i:])
		if name := ProgramName(word); strings.Contains(word, "/") && slices.Contains(settings.Names(), name) {
			if _, err := exec.LookPath(word); err == nil {
				client = name
			}
		}
		if client != "" && !l.followsVariables(client, line) {
			return fmt.Errorf("the command starts %s through %s, where gasto cannot give it flags; put it on the PATH, and start it by its name", client, word)
		}
	}
	return nil
}

// followsVariables reports whether the variables alone would point a client that a command line starts.
func (l *Launch) followsVariables(name, line string) bool {
	client, err := settings.Find(name, l.Getenv)
	if err != nil {
		return false
	}
	here := Launch{Dir: l.Dir, Env: l.Env, systemRoot: l.systemRoot}
	switch name {
	case "claude":
		s, err := here.readClaude(client)
		if err != nil {
			return false
		}
		path, _ := rerouter(s.all())
		return path == "" && !strings.Contains(line, "--settings") && chosenProviders(l.Getenv)[0].selector == ""
	case "gemini":
		s, err := here.readGemini(client)
		return err == nil && s.check() == nil
	}
	return false
}

package settings

import (
	"path"
	"regexp"
	"strings"
)

// Command is how Claude Code is to run gasto.
type Command struct {
	// Program is a name on the path, or a path with forward slashes.
	Program string
	// Args begin with the subcommand.
	Args []string
}

// Line writes the command for a shell. On Windows, Claude Code's is Git Bash or
// PowerShell, and the line means the same in both.
func (c Command) Line() string {
	line := shellWord(c.Program)
	for _, arg := range c.Args {
		line += " " + shellWord(arg)
	}
	return line
}

// shellWord quotes only the parts of a path that need it, since PowerShell takes
// a first word that begins with a quote for text, and does not run it. Neither
// shell knows the other's escape for a quote, so quotes go inside double quotes.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:"
	if text == "" {
		return "''"
	}
	quotes := regexp.MustCompile(`['‘’‚‛]`) // PowerShell takes each of them for the first
	parts := strings.Split(text, "/")
	for i, part := range parts {
		if strings.Trim(part, plain) == "" {
			continue
		}
		parts[i] = "'" + quotes.ReplaceAllString(part, `'"$0"'`) + "'"
	}
	return strings.Join(parts, "/")
}

// handler returns the hook that runs the command. With args, Claude Code starts
// it with no shell, and so alike on every system.
func (c Command) handler() map[string]any {
	var args []any
	for _, arg := range c.Args {
		args = append(args, arg)
	}
	return map[string]any{"type": "command", "command": c.Program, "args": args}
}

// isRunBy reports whether a hook runs the same subcommand of any gasto, with
// args or as a line for a shell.
func (c Command) isRunBy(handler any) bool {
	program, _ := lookup(handler, Key{"command"})
	line, _ := program.(string)
	if first, _ := lookup(handler, Key{"args", "0"}); first == c.Args[0] {
		line += " " + c.Args[0]
	}
	name := `(gasto[^/\\\s'"]*|` + regexp.QuoteMeta(path.Base(c.Program)) + `)`
	return regexp.MustCompile(`(^|[/\\\s'"])` + name + `['"]? ` + c.Args[0] + `( --quiet)?( \|\| exit 1)?$`).MatchString(line)
}

package settings

import (
	"regexp"
	"strings"
)

// Command is how a client is to run gasto.
type Command struct {
	// Program is a name on the PATH, or a path with forward slashes.
	Program string
	// Args begin with the subcommand.
	Args []string
}

// Line writes the command for a shell. On Windows a client's shell may be Git Bash
// or PowerShell, and the line means the same in both.
func (c Command) Line() string {
	line := shellWord(c.Program)
	for _, arg := range c.Args {
		line += " " + shellWord(arg)
	}
	return line
}

// shellWord quotes only the parts of a path that need it, because PowerShell does not
// run a first word that begins with a quote. The two shells escape a single quote
// differently, so each one is written inside double quotes.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:"
	if text == "" {
		return "''"
	}
	quotes := regexp.MustCompile(`['‘’‚‛]`) // PowerShell treats all of these as single quotes
	parts := strings.Split(text, "/")
	for i, part := range parts {
		if strings.Trim(part, plain) == "" {
			continue
		}
		parts[i] = "'" + quotes.ReplaceAllString(part, `'"$0"'`) + "'"
	}
	return strings.Join(parts, "/")
}

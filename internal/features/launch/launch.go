// Package launch works out where a command would send its model calls, and
// changes its variables and flags so that they go through a gateway. Where no
// change would do that, it returns the reason.
package launch

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Launch is a command that is about to start.
type Launch struct {
	// Client names the coding agent that the command is, and is empty for any other program.
	Client string
	// Program is the command's first word, where it is no client.
	Program string
	// Args follow the program's name.
	Args []string
	Dir  string
	// Env has NAME=value entries, of which the last for a name holds.
	Env []string

	// systemRoot stands before the paths of an administrator's settings, in tests.
	systemRoot string
}

// Gateway is what a launch is pointed at.
type Gateway interface {
	// Route serves an upstream, with credentials from getenv if it needs them. It
	// returns the address that stands for the upstream's base URL.
	Route(name string, to settings.Route, getenv func(string) string) (Address, error)
	// Refuse returns an address at which every call in a format is refused.
	Refuse(format, reason string) Address
	// WriteFile makes a private file that lasts as long as the gateway.
	WriteFile(name string, content []byte) (path string, err error)
}

// Address is a base URL at a gateway.
type Address struct{ Origin, Secret, Path string }

// URL is for a caller that sends the secret as a header.
func (a Address) URL() string { return a.Origin + "/" + a.Path }

// SecretURL is for a caller that can be told nothing but an address.
func (a Address) SecretURL() string { return a.Origin + "/" + a.Secret + "/" + a.Path }

// Point changes the launch so that its calls go through a gateway. It returns an
// error if some of them would not.
func (l *Launch) Point(g Gateway) error {
	before := *l
	before.Env = slices.Clone(l.Env)
	if err := before.pointSDKs(g, l); err != nil {
		return err
	}
	if l.Client == "" {
		return cmp.Or(before.checkCommandLine(), before.checkDotenv())
	}
	client, err := settings.Find(l.Client, l.Getenv)
	if err != nil {
		return err
	}
	switch client.ID {
	case spend.ClaudeCode:
		return before.pointClaude(g, client, l)
	case spend.Codex:
		return before.pointCodex(g, client, l)
	}
	return before.pointGemini(g, client, l)
}

// Bypasses looks at a client whose user settings send its calls to a gateway. It
// returns an error if none of them would go there, or else says which would not.
func (l *Launch) Bypasses(client settings.Client) (some []string, all error) {
	switch client.ID {
	case spend.ClaudeCode:
		return l.claudeBypasses(client)
	case spend.Codex:
		return l.codexBypasses(client)
	}
	return l.geminiBypasses(client)
}

// Getenv returns a variable's value, or "".
func (l *Launch) Getenv(name string) string {
	value, _ := l.lookupEnv(name)
	return value
}

func (l *Launch) lookupEnv(name string) (value string, set bool) {
	for _, entry := range slices.Backward(l.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Setenv gives a variable a value.
func (l *Launch) Setenv(name, value string) {
	l.Env = slices.DeleteFunc(l.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	l.Env = append(l.Env, name+"="+value)
}

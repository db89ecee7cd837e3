package settings

import (
	"runtime"
	"slices"
	"strings"
)

// Invocation is a command that is about to start.
type Invocation struct {
	// Client is the command of the coding agent that it runs, or "" for any other program.
	Client string
	// Program is the command line's first word.
	Program string
	// Args follow the client's or program's name.
	Args []string
	Dir  string
	// Env has NAME=value entries. The last one for a name takes effect.
	Env []string
	// SystemRoot is a prefix for the paths of an administrator's settings. Only tests set it.
	SystemRoot string
}

// ManagedPath returns where the invocation would read an administrator's settings.
func (in *Invocation) ManagedPath(m ManagedFile) string { return in.SystemRoot + m.Path() }

// Getenv returns a variable's value, or "".
func (in *Invocation) Getenv(name string) string {
	value, _ := in.LookupEnv(name)
	return value
}

// LookupEnv returns a variable's value, and whether it is set.
func (in *Invocation) LookupEnv(name string) (value string, set bool) {
	for _, entry := range slices.Backward(in.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Setenv gives a variable a value.
func (in *Invocation) Setenv(name, value string) {
	in.Env = slices.DeleteFunc(in.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	in.Env = append(in.Env, name+"="+value)
}

// Flag is one use of a flag that takes a value. It occupies Args[Start:End].
type Flag struct {
	Value      string
	Start, End int
}

// Given reports whether the flag is on the command line.
func (f Flag) Given() bool { return f.End > 0 }

// options returns the arguments before any "--".
func (in *Invocation) options() []string {
	if i := slices.Index(in.Args, "--"); i >= 0 {
		return in.Args[:i]
	}
	return in.Args
}

// Flags returns each use of a flag that takes a value: as --name VALUE,
// --name=VALUE, -n VALUE, -n=VALUE or -nVALUE.
func (in *Invocation) Flags(names ...string) (uses []Flag) {
	args := in.options()
	for i := 0; i < len(args); i++ {
		for _, name := range names {
			rest, named := strings.CutPrefix(args[i], name)
			short := len(name) == len("-n")
			if named && rest == "" && i+1 < len(args) {
				uses = append(uses, Flag{args[i+1], i, i + 2})
				i++
				break
			}
			if named && rest != "" && (short || rest[0] == '=') {
				uses = append(uses, Flag{strings.TrimPrefix(rest, "="), i, i + 1})
			}
		}
	}
	return uses
}

// LastFlag returns the use that takes effect, or the zero Flag.
func (in *Invocation) LastFlag(names ...string) Flag {
	if uses := in.Flags(names...); len(uses) > 0 {
		return uses[len(uses)-1]
	}
	return Flag{}
}

// FindFlag returns the first of some flags that is given, with or without a value, or "".
func (in *Invocation) FindFlag(names ...string) string {
	for _, arg := range in.options() {
		name, _, _ := strings.Cut(arg, "=")
		if slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// HasFlag reports whether any of some flags is given.
func (in *Invocation) HasFlag(names ...string) bool { return in.FindFlag(names...) != "" }

// Positional returns the arguments that are neither flags nor the values of flagsWithValue.
// The first is the subcommand, if there is one.
func (in *Invocation) Positional(flagsWithValue ...string) (words []string) {
	args := in.options()
	for i := 0; i < len(args); i++ {
		if slices.Contains(flagsWithValue, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
		}
	}
	return words
}

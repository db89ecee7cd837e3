package launch

import (
	"slices"
	"strings"
)

// flag is one use of a flag that takes a value.
type flag struct {
	value string
	// It takes up the arguments from start up to end.
	start, end int
}

// options returns the arguments before any "--".
func (l *Launch) options() []string {
	if i := slices.Index(l.Args, "--"); i >= 0 {
		return l.Args[:i]
	}
	return l.Args
}

// flags returns each use of a flag that takes a value: as --name VALUE,
// --name=VALUE, -n VALUE, -n=VALUE or -nVALUE.
func (l *Launch) flags(names ...string) (uses []flag) {
	args := l.options()
	for i := 0; i < len(args); i++ {
		for _, name := range names {
			rest, named := strings.CutPrefix(args[i], name)
			short := len(name) == len("-n")
			if named && rest == "" && i+1 < len(args) {
				uses = append(uses, flag{args[i+1], i, i + 2})
				i++
				break
			}
			if named && rest != "" && (short || rest[0] == '=') {
				uses = append(uses, flag{strings.TrimPrefix(rest, "="), i, i + 1})
			}
		}
	}
	return uses
}

// lastFlag returns the use that holds. With none, its end is zero.
func (l *Launch) lastFlag(names ...string) flag {
	if uses := l.flags(names...); len(uses) > 0 {
		return uses[len(uses)-1]
	}
	return flag{}
}

// given returns the first of some flags that is there, with a value or without, or "".
func (l *Launch) given(names ...string) string {
	for _, arg := range l.options() {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// words returns the arguments that are neither flags nor the values of these
// flags. A subcommand is the first.
func (l *Launch) words(valued ...string) (words []string) {
	args := l.options()
	for i := 0; i < len(args); i++ {
		if slices.Contains(valued, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
		}
	}
	return words
}

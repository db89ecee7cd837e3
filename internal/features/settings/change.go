package settings

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Change is a set of edits that are made, and undone, together.
type Change struct {
	// Name is its name in the journal, such as "telemetry".
	Name  string
	Edits []Edit
	// Displaces names what else the change would put an end to, such as an
	// exporter that is set under other keys.
	Displaces []string
}

// Edit gives one setting a value.
type Edit struct {
	Key Key
	// Value is a string, a bool, an int, or a map[string]any or []any of such values.
	Value any
	// Append adds the value to the list at the key, after the user's own. It is
	// for JSON alone.
	Append bool
	// Item tells apart the values that one change adds to one list.
	Item string
	// Supersedes, if set, tells an item of that list whose place the value takes.
	Supersedes func(item any) bool
	// Extends says that the value was made from the present one, whose text a
	// preview must not show.
	Extends bool
	// Displaces names what another value at the key would be, such as "another
	// status line". Where it is empty, that value is simply replaced.
	Displaces string
}

// Env returns the edit that sets a variable in Claude Code's settings.
func Env(name, value string) Edit { return Edit{Key: Key{"env", name}, Value: value} }

// Key is the path to a setting.
type Key []string

func (k Key) String() string { return strings.Join(k, ".") }

func (k Key) parent() Key { return k[:len(k)-1] }

func (k Key) child(name string) Key { return append(slices.Clip(k), name) }

func (k Key) within(outer Key) bool {
	return len(k) >= len(outer) && slices.Equal(k[:len(outer)], outer)
}

// lookup follows a key through tables, and through lists by index.
func lookup(value any, key Key) (found any, ok bool) {
	for _, name := range key {
		switch holder := value.(type) {
		case map[string]any:
			value, ok = holder[name]
			if !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(holder) {
				return nil, false
			}
			value = holder[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// equal goes by JSON, since TOML and the journal decode a number to different types.
func equal(a, b any) bool { return compactJSON(a) == compactJSON(b) }

// Difference is one line of a preview. No secret shows in it.
type Difference struct {
	Key string `json:"key"`
	// Before and After are empty where there is no value.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// KeyToCome stands for a gasto key that is made only once the user agrees.
const KeyToCome = "gasto_TOCOME"

func gastoKeys() *regexp.Regexp { return regexp.MustCompile(`\bgasto_[A-Z0-9]{6,}\b`) }

// IsKey reports whether a text has the form of a gasto key.
func IsKey(text string) bool { return text != "" && gastoKeys().FindString(text) == text }

func keysOnlyIn(text, other string) []string {
	return slices.DeleteFunc(gastoKeys().FindAllString(text, -1), func(key string) bool { return strings.Contains(other, key) })
}

// secretIn returns the first gasto key that a value holds, or "".
func secretIn(value any) string { return gastoKeys().FindString(compactJSON(value)) }

// hidden stands for text of the user's, any of which may be a secret.
const hidden = "…"

// showOurs writes a value that gasto made, without its key, and without the
// part that it kept of the user's own.
func showOurs(s syntax, value, theirs any) string {
	return gastoKeys().ReplaceAllString(s.show(without(value, theirs)), "gasto_"+hidden)
}

func without(value, theirs any) any {
	switch value := value.(type) {
	case string:
		// The other headers in a list are the user's, from the file or from the shell.
		if header := KeyHeader + ": " + secretIn(value); value != header && strings.Contains(value, header) {
			return hidden + " " + header
		}
		if kept, _ := theirs.(string); strings.TrimSpace(kept) != "" && !isSwitch(kept) {
			return strings.ReplaceAll(value, strings.TrimSpace(kept), hidden)
		}
	case map[string]any:
		shown := map[string]any{}
		for name := range value {
			kept, _ := lookup(theirs, Key{name})
			shown[name] = without(value[name], kept)
		}
		return shown
	}
	return value
}

// showTheirs writes as much of a user's value as cannot be a secret.
func showTheirs(s syntax, value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return s.show(value)
	case string:
		if isSwitch(value) {
			return s.show(value)
		}
		if origin := Origin(value); origin != "" {
			return s.show(origin + "/" + hidden)
		}
	}
	return hidden
}

func isSwitch(value string) bool {
	return slices.Contains([]string{
		"", "0", "1", "true", "false", "none", "otlp", "console", "local", "gcp", "grpc", "http", "http/json", "http/protobuf",
	}, value)
}

// Origin returns a URL's scheme, host and port, or "" if it is no web address.
// The rest of a URL may hold a secret.
func Origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

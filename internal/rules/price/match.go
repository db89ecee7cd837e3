package price

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// matcher is the catalogue's rule for which names mean a model or a provider.
// One of its fields is set.
type matcher struct {
	Or         []*matcher `json:"or,omitempty"`
	And        []*matcher `json:"and,omitempty"`
	Equals     string     `json:"equals,omitempty"`
	StartsWith string     `json:"starts_with,omitempty"`
	EndsWith   string     `json:"ends_with,omitempty"`
	Contains   string     `json:"contains,omitempty"`
	Regex      string     `json:"regex,omitempty"`

	compile          sync.Once
	wanted, excluded *regexp.Regexp
}

// boundary reports whether a match may end between found and rest, which are the two parts of a name.
type boundary func(found, rest string) bool

func anywhere(_, _ string) bool { return true }

// matches applies the rule to text, which is in lower case.
func (m *matcher) matches(text string, ends boundary) bool {
	switch {
	case m == nil:
		return false
	case len(m.Or) > 0:
		return slices.ContainsFunc(m.Or, func(m *matcher) bool { return m.matches(text, ends) })
	case len(m.And) > 0:
		return !slices.ContainsFunc(m.And, func(m *matcher) bool { return !m.matches(text, ends) })
	case m.Equals != "":
		return strings.EqualFold(text, m.Equals)
	case m.StartsWith != "":
		rest, ok := strings.CutPrefix(text, strings.ToLower(m.StartsWith))
		return ok && ends(text[:len(text)-len(rest)], rest)
	case m.EndsWith != "":
		return strings.HasSuffix(text, strings.ToLower(m.EndsWith))
	case m.Contains != "":
		_, rest, ok := strings.Cut(text, strings.ToLower(m.Contains))
		return ok && ends(text[:len(text)-len(rest)], rest)
	case m.Regex != "":
		m.compile.Do(m.compileRegex)
		if m.wanted == nil || m.excluded != nil && m.excluded.MatchString(text) {
			return false
		}
		at := m.wanted.FindStringIndex(text)
		return at != nil && ends(text[:at[1]], text[at[1]:])
	default:
		return false
	}
}

// compileRegex turns a leading ^(?!…), which Go does not support, into a second pattern. Any other pattern that Go
// cannot compile matches nothing. Its model is still found by its id.
func (m *matcher) compileRegex() {
	rest, negated := strings.CutPrefix(m.Regex, "^(?!")
	if !negated {
		m.wanted, _ = regexp.Compile("(?i)" + m.Regex)
		return
	}
	// The lookahead ends at the first closing parenthesis that gives a valid pattern.
	for i, c := range rest {
		if c != ')' {
			continue
		}
		if excluded, err := regexp.Compile("(?i)^(?:" + rest[:i+1]); err == nil {
			m.excluded = excluded
			m.wanted, _ = regexp.Compile("(?i)^" + rest[i+1:])
			return
		}
	}
}

// atVersionEnd refuses a match that stops inside a word or a version, so that claude-opus-4 matches neither
// claude-opus-40 nor claude-opus-4-9. A date, or a size such as -8b, may follow.
func atVersionEnd(found, rest string) bool {
	inWord := func(c byte) bool { return isDigit(c) || isLetter(c) }
	if found == "" || rest == "" || !inWord(found[len(found)-1]) {
		return true
	}
	if rest[0] != '-' && rest[0] != '.' {
		return !inWord(rest[0])
	}
	after := strings.TrimLeft(rest[1:], "0123456789")
	digits := len(rest) - 1 - len(after)
	if digits == 0 || rest[1] == '0' || after != "" && isLetter(after[0]) {
		return true
	}
	// After a word, two digits are a month, as in preview-12-2025.
	return digits > 2 || digits == 2 && !isDigit(found[len(found)-1])
}

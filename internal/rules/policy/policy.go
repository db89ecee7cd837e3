// Package policy holds the rules by which the gateway spends less: which model
// answers, when to try again, what to compare in the shadow, and how much of a
// history to send.
package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Set is all the policies of a file. The zero Set does nothing.
type Set struct {
	// Tiers has each provider's, by its name in gasto.toml.
	Tiers map[string]Tiers
	Rules []Rule
}

// Rule is one [[policy]].
type Rule struct {
	Scope
	// Where narrows the scope further.
	Where filter.Filter
	Plan
}

// Scope chooses calls. What is empty chooses all.
type Scope struct{ Provider, Agent, Task, Project string }

// Plan is what is done to a call. Each of its four parts may be absent.
type Plan struct {
	Tier    Tier
	Retry   *Retry
	Shadow  *Shadow
	Context *Context
}

// Of returns the part of the set that concerns a provider, or nil if none does.
func (s *Set) Of(provider string) *Set {
	own := &Set{Tiers: s.Tiers}
	for _, rule := range s.Rules {
		if rule.Provider == "" || rule.Provider == provider {
			own.Rules = append(own.Rules, rule)
		}
	}
	if own.Rules == nil && s.Tiers[provider] == (Tiers{}) {
		return nil
	}
	return own
}

// For returns the plan for a call. Each part comes from the narrowest rule that
// has it, and among equals from the last. resends says that the call sends the
// conversation again, whatever its purpose.
func (s *Set) For(provider string, labels *spend.Labels, resends bool) (plan Plan) {
	matching := make([]*Rule, 0, 8)
	for i := range s.Rules {
		if r := &s.Rules[i]; r.Holds(provider, labels) && r.Where.Matches(labels) {
			matching = append(matching, r)
		}
	}
	slices.SortStableFunc(matching, func(a, b *Rule) int { return a.narrowness() - b.narrowness() })
	for _, r := range matching {
		plan = Plan{cmp.Or(r.Tier, plan.Tier), cmp.Or(r.Retry, plan.Retry), cmp.Or(r.Shadow, plan.Shadow), cmp.Or(r.Context, plan.Context)}
	}
	switch {
	case !(&spend.Call{Sighting: spend.Sighting{Labels: *labels}}).Side():
	case resends: // it lives off the conversation's cache, and must go where and as that goes
		plan.Shadow = nil
	default: // a client has chosen the model and the context of its own errands with care
		plan = Plan{Retry: plan.Retry}
	}
	return plan
}

// Holds reports whether a call lies in the scope.
func (s Scope) Holds(provider string, labels *spend.Labels) bool {
	fits := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return fits(s.Provider, provider) && fits(s.Agent, labels[spend.Agent]) && fits(s.Task, labels[spend.Task]) && fits(s.Project, labels[spend.Project])
}

func (r *Rule) narrowness() int {
	return min(len(r.Provider), 1) + min(len(r.Agent), 1) + min(len(r.Task), 1) + min(len(r.Project), 1) + len(r.Where)
}

// Lines writes a [[policy]] for the scope, with settings such as `retry = true`.
func (s Scope) Lines(settings ...string) string {
	lines := []string{"[[policy]]"}
	for _, condition := range [...][2]string{{"provider", s.Provider}, {"agent", s.Agent}, {"task", s.Task}, {"project", s.Project}} {
		if condition[1] != "" {
			lines = append(lines, Setting(condition[0], condition[1]))
		}
	}
	return strings.Join(append(lines, settings...), "\n") + "\n"
}

// Setting writes a line of TOML. The value is a name, and so has none of the
// control characters that Go and TOML escape differently.
func Setting(key, value string) string { return key + " = " + strconv.Quote(value) }

// Deed is a thing that a policy did to a call.
type Deed string

// The deeds, in the order in which they happen.
const (
	Trimmed  Deed = "trimmed"
	Routed   Deed = "routed"
	Retried  Deed = "retried"
	Degraded Deed = "degraded"
)

// In reports whether the deed is in the value of a call's policy label.
func (d Deed) In(label string) bool {
	return label != "" && slices.Contains(strings.Split(label, "+"), string(d))
}

// After returns such a label with the deed added.
func (d Deed) After(label string) string {
	if d.In(label) {
		return label
	}
	return strings.TrimPrefix(label+"+"+string(d), "+")
}

// Edit is how a call differed from what its caller asked for, which is what its
// saving is measured from.
type Edit struct {
	// Call is the key under which the gateway saw it.
	Call string
	At   spend.Instant
	// AskedModel is empty if that model answered.
	AskedModel string
	// These are the prompt before and after trimming, in estimated tokens.
	AskedSize, SentSize int64
}

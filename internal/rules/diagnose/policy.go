package diagnose

import (
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

// prescribe gives a finding the gateway's policy for the agent of its dearest
// case, if there is one that cures it.
func prescribe(f *Finding, cases []runCause) {
	const mask, keep = "mask_results_after = 10", "keep_messages = 20"
	dearest := cases[0].run
	scope := policy.Scope{Agent: dearest.Labels[spend.Agent]}
	usesTools := dearest.Tools != nil
	var settings []string
	switch {
	case f.Kind == ContextGrowth && dearest.codingClient():
		settings = []string{mask} // its messages are a person's, and each may matter
	case f.Kind == ContextGrowth && usesTools:
		settings = []string{mask, keep}
	case f.Kind == ContextGrowth:
		settings = []string{keep}
	case f.Kind == BulkyPayload && usesTools:
		settings = []string{mask, "compact_json = true"}
	case f.Kind == DuplicatedPrompt && !dearest.codingClient() && slices.ContainsFunc(cases[0].Details, func(d Detail) bool { return d.Name == inMessage }):
		settings = []string{"drop_repeated_system = true"}
	case f.Kind == OversizedModel:
		scope.Task = dearest.Labels[spend.Task]
		settings = []string{policy.Setting("shadow", policy.Economy.String())}
	default:
		return
	}
	f.Policy = scope.Lines(settings...)
	lines := strings.Split(strings.TrimSpace(f.Policy), "\n")
	f.Cure += " Through the gateway, try a " + lines[0] + " with " + strings.Join(lines[1:], ", ") + "."
}

package demo

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

const economyPolicyAgo = 20

// translate asks for a large model, and lately a policy sends it to a small one.
func (d *day) translate() {
	r := d.job("translator", "mobile-app", opus, d.between(9, 17), 9000, spend.Event)
	r.uncached = true
	call := r.say(d.between(5000, 7000))
	if d.ago < economyPolicyAgo {
		call.Labels[spend.Model], call.Labels[spend.Policy] = haiku, string(policy.Routed)
		d.edits = append(d.edits, policy.Edit{Call: call.Key, At: call.At, AskedModel: opus})
	}
}

// shadowTriage notes how a small model has done at the large one's small task.
func shadowTriage(ctx context.Context, f *features.Set) error {
	shadow := policy.Shadow{Scope: policy.Scope{Agent: "ticket-triage"}, Compare: policy.SameLabel}
	tally := policy.Tally{Agreed: 197, Differed: 3, Cost: 1475 * spend.Cent, CandidateCost: 295 * spend.Cent, Spent: 295 * spend.Cent}
	return f.Explainer.NoteVerdict(ctx, workspace, shadow.Trial("anthropic", opus, haiku), policy.DefaultAgreement, tally)
}

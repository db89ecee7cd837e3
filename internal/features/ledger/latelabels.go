package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// A client's telemetry names a session's user and team a few seconds after its
// first call. A series of short sessions would thus never be stopped by a used-up budget.
// So a first call waits for its labels if they are likely to get it refused.

const (
	// maxLabelsWait is longer than the five seconds between a client's exports.
	maxLabelsWait = 7 * time.Second
	// recentSessions is how many of a client's sessions are searched for a key's payers.
	recentSessions = 200
)

var errAwaitLabels = errors.New("the session's labels have yet to arrive")

// shouldAwaitLabels reports whether a session's first call would not be admitted if it had
// the labels that it lacks from a recent session of the same key.
func (p *posting) shouldAwaitLabels(r *Request, lineage []*store.Run) bool {
	client := lineage[0].Client
	if len(p.Policy.Budgets) == 0 || !spend.IsCodingClient(client) {
		return false
	}
	session := p.FindRun(spend.RunKey{Client: client, ID: r.Call.Session})
	if session == nil || p.treeTotals(session).Calls > 0 {
		return false
	}
	known := r.Call.Labels
	if known[spend.User] == merge.LoginName(&session.Run) {
		known[spend.User] = ""
	}
	recent, err := p.Tx.Runs().LatestOfAgent(p.Workspace, client, recentSessions)
	p.NoteError(err)
	cost, _ := p.cost(r)
	tried := []spend.Labels{known, r.Call.Labels}
	for _, run := range recent {
		payer := spend.Labels{spend.User: run.Labels[spend.User], spend.Attributes: run.Labels[spend.Attributes]}
		likely := known.Inherit(&payer)
		if run.Labels.Get(access.KeyAttribute) != r.Key.Name || slices.Contains(tried, likely) {
			continue
		}
		tried = append(tried, likely)
		for _, c := range p.capsFor(p.expectedLabels(&likely), nil) {
			if c.budget != nil && c.budget.Distinguishes(&r.Call.Labels, &likely) && c.Fit(cost) >= limit.MustWait {
				return true
			}
		}
	}
	return false
}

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
// first call. One short session after another would thus never meet a spent
// budget. So a first call waits for its labels where they are likely to stop it.

const (
	// labelsPatience is longer than the five seconds between a client's exports.
	labelsPatience = 7 * time.Second
	// recentSessions is how many of a client's sessions are searched for a key's payers.
	recentSessions = 200
)

var errLabelsDue = errors.New("the session's labels have yet to arrive")

// labelsDue reports whether a session's first call would not be admitted if it had
// the labels that it lacks from a recent session of the same key.
func (p *posting) labelsDue(r *Request, line []*store.Run) bool {
	client := line[0].Client
	if len(p.Policy.Budgets) == 0 || !spend.IsCodingClient(client) {
		return false
	}
	session := p.FindRun(spend.RunKey{Client: client, ID: r.Call.Session})
	if session == nil || p.tree(session).Calls > 0 {
		return false
	}
	known := r.Call.Labels
	if known[spend.User] == merge.LoginName(&session.Run) {
		known[spend.User] = ""
	}
	recent, err := p.Tx.LatestRunsOf(p.Workspace, client, recentSessions)
	p.Note(err)
	cost, _ := p.cost(r)
	tried := []spend.Labels{known, r.Call.Labels}
	for _, run := range recent {
		likely := known.Within(&spend.Labels{spend.User: run.Labels[spend.User], spend.Attributes: run.Labels[spend.Attributes]})
		if run.Labels.Get(access.KeyAttribute) != r.Key.Name || slices.Contains(tried, likely) {
			continue
		}
		tried = append(tried, likely)
		for _, c := range p.ceilings(p.expectedLabels(&likely), nil) {
			if c.budget != nil && c.budget.Distinguishes(&r.Call.Labels, &likely) && c.Fit(cost) >= limit.MustWait {
				return true
			}
		}
	}
	return false
}

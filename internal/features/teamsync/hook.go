package teamsync

import (
	"cmp"
	"context"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Asked is a Question as a laptop's hook sends it to a server.
type Asked struct {
	Session     string `json:"session" minLength:"1" doc:"The id of a session of Claude Code"`
	Subagent    string `json:"subagent,omitempty"`
	Project     string `json:"project,omitempty"`
	PersonSpoke bool   `json:"person_spoke,omitempty"`
}

// AskedOf returns what a server needs of a question.
func AskedOf(q ledger.Question) Asked {
	return Asked{q.Session.ID, q.Subagent, q.Labels[spend.Project], q.PersonSpoke}
}

// Verdict is the server's answer.
type Verdict struct {
	Stop *limit.Refusal `json:"stop"`
}

// AskAs is Ask under a key's labels, about a session of the key's own.
func (t Sync) AskAs(ctx context.Context, key *access.Key, asked Asked) (Verdict, error) {
	q := ledger.Question{
		Session: spend.RunKey{Client: spend.ClaudeCode, ID: spend.Name(asked.Session)}, Subagent: spend.Name(asked.Subagent),
		Labels:      key.Bind(spend.Labels{spend.Client: spend.ClaudeCode, spend.Agent: spend.ClaudeCode, spend.Project: spend.Name(asked.Project)}),
		PersonSpoke: asked.PersonSpoke,
	}
	err := t.db.Read(ctx, func(tx *store.Tx) error {
		c := meter.NewKeyScope(t.meter.NewPosting(tx, key.Workspace, ledger.OpenAccounts), key)
		q.Session = c.RunFor(q.Session)
		if !c.MayChange(q.Session) {
			return cmp.Or(c.Err, fault.Forbidden("this session came with another key, and not for this key's user"))
		}
		return c.Err
	})
	if err != nil {
		return Verdict{}, err
	}
	refusal, err := t.runs.Ask(ctx, key.Workspace, q)
	if refusal != nil { // it stands, though it could not be noted
		err = nil
	}
	return Verdict{refusal}, err
}

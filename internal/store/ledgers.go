package store

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/gasto-dev/gasto/internal/rules/credit"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Ledger is a workspace's budgets, limits and credits.
type Ledger struct {
	// Policy is shared between transactions: replace it, and never change it.
	Policy *limit.Policy
	// Credits is nil while they are off.
	Credits *credit.Account
}

// parsedPolicy spares a connection the parsing of the same policy for each call.
type parsedPolicy struct {
	text   string
	policy *limit.Policy
}

// storedCredits is an account as JSON has it. Its totals are in nano-dollars,
// since they may grow past what Money takes from outside.
func storedCredits(a *credit.Account) any {
	if a == nil {
		return nil
	}
	return &struct {
		*credit.Account
		Granted, Consumed, Expired, Owed *int64
	}{a, (*int64)(&a.Granted), (*int64)(&a.Consumed), (*int64)(&a.Expired), (*int64)(&a.Owed)}
}

// Ledger returns a workspace's ledger, which may be empty.
func (tx *Tx) Ledger(workspace string) (l Ledger, err error) {
	policy, credits := "{}", "null"
	if err := tx.get("SELECT policy, credits FROM ledgers WHERE workspace = ?", []any{workspace}, &policy, &credits); err != nil {
		return l, err
	}
	l.Policy = tx.policy.policy
	if tx.policy.text != policy {
		l.Policy = &limit.Policy{}
		if err = json.Unmarshal([]byte(policy), l.Policy); err == nil {
			tx.policy = parsedPolicy{policy, l.Policy}
		}
	}
	if credits != "null" {
		l.Credits = &credit.Account{}
		err = cmp.Or(err, json.Unmarshal([]byte(credits), storedCredits(l.Credits)))
	}
	if err != nil {
		return l, fmt.Errorf("the ledger of workspace %s: %w", workspace, err)
	}
	return l, nil
}

// SaveLedger stores a ledger, and appends its credits' fresh entries.
func (tx *Tx) SaveLedger(workspace string, l Ledger) error {
	var due spend.Instant
	if l.Credits != nil {
		for _, e := range l.Credits.Fresh {
			err := tx.exec("INSERT INTO credit_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
				workspace, e.Number, int64(e.At), string(e.Kind), int64(e.Amount), e.Grant, string(e.Origin), int64(e.Expires), e.Reference)
			if err != nil {
				return err
			}
		}
		due, l.Credits.Fresh = l.Credits.Due(), nil
	}
	policy, policyErr := json.Marshal(l.Policy)
	credits, creditsErr := json.Marshal(storedCredits(l.Credits))
	if err := cmp.Or(policyErr, creditsErr); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO ledgers VALUES (?, ?, ?, ?) ON CONFLICT (workspace) DO UPDATE
		SET policy = excluded.policy, credits = excluded.credits, due_at = excluded.due_at`,
		workspace, string(policy), string(credits), int64(due))
}

// Policies returns each workspace's budgets and limits. It leaves out what cannot
// be read, of which Ledger tells.
func (tx *Tx) Policies() (map[string]*limit.Policy, error) {
	policies := map[string]*limit.Policy{}
	var workspace, text string
	return policies, tx.each("SELECT workspace, policy FROM ledgers", nil, []any{&workspace, &text}, func() error {
		if policy := new(limit.Policy); json.Unmarshal([]byte(text), policy) == nil {
			policies[workspace] = policy
		}
		return nil
	})
}

// Ledgered returns the workspaces that have a ledger or an account.
func (tx *Tx) Ledgered() ([]string, error) {
	return values[string](tx, "SELECT workspace FROM ledgers UNION SELECT workspace FROM accounts ORDER BY 1")
}

// CreditsDue returns the workspaces whose credits time has changed by now.
func (tx *Tx) CreditsDue(now spend.Instant) ([]string, error) {
	return values[string](tx, "SELECT workspace FROM ledgers WHERE due_at > 0 AND due_at <= ?", int64(now))
}

// values returns the one column that a query selects.
func values[V any](tx *Tx, query string, args ...any) (all []V, err error) {
	var value V
	err = tx.each(query, args, []any{&value}, func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}

func (tx *Tx) eachEntry(condition string, args []any, visit func(credit.Entry) error) error {
	var e credit.Entry
	fields := []any{&e.Number, &e.At, &e.Kind, (*int64)(&e.Amount), &e.Grant, &e.Origin, &e.Expires, &e.Reference}
	return tx.each("SELECT number, made_at, kind, amount, grant_id, origin, expires_at, reference FROM credit_entries WHERE "+condition,
		args, fields, func() error { return visit(e) })
}

// EachEntry visits a workspace's credit entries in order.
func (tx *Tx) EachEntry(workspace string, visit func(credit.Entry) error) error {
	return tx.eachEntry("workspace = ? ORDER BY number", []any{workspace}, visit)
}

// EntriesBefore returns at most limit entries before a number, the latest first.
func (tx *Tx) EntriesBefore(workspace string, number int64, limit int) (entries []credit.Entry, err error) {
	err = tx.eachEntry("workspace = ? AND number < ? ORDER BY number DESC LIMIT ?", []any{workspace, number, limit}, func(e credit.Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// TopUp returns the entry of the top-up that has an id, or a zero one.
func (tx *Tx) TopUp(workspace, id string) (entry credit.Entry, err error) {
	err = tx.eachEntry("workspace = ? AND reference = ? AND kind = 'grant' AND reference <> ''", []any{workspace, id}, func(e credit.Entry) error {
		entry = e
		return nil
	})
	return entry, err
}

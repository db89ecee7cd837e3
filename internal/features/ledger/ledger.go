// Package ledger owns everything that can stop spend: budgets, credits, limits on
// runs, and the runs' states and approvals. It both changes them and shows them.
//
// A cap is any of a budget, the credits, or a run's limit on cost. What is spent,
// reserved and held under each cap is kept in accounts (accounts.go), which change
// in the same transaction as the calls. To see how a cap stops a call, read
// Gate.Admit (gate.go), then posting.admit (admission.go), then posting.place
// (holds.go), which holds the call's worst cost under every cap or refuses it.
package ledger

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/store"
)

// Ledger is safe for concurrent use.
type Ledger struct {
	db       *store.DB
	meter    *meter.Meter
	reports  *report.Reader
	silences silences
}

// New returns the ledger of a meter, which must have been made with OpenAccounts.
func New(ctx context.Context, m *meter.Meter, reports *report.Reader) (*Ledger, error) {
	l := &Ledger{db: m.DB(), meter: m, reports: reports}
	return l, l.recountOutdated(ctx)
}

// Runs has the operations on runs that a caller declares, and on their approvals.
type Runs struct{ ledger *Ledger }

// Runs returns the operations on runs.
func (l *Ledger) Runs() Runs { return Runs{l} }

// Batches has the operations on providers' batches that went through the gateway.
type Batches struct{ ledger *Ledger }

// Batches returns the operations on batches.
func (l *Ledger) Batches() Batches { return Batches{l} }

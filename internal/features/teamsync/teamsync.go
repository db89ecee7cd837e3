// Package teamsync copies a laptop's calls to its team's server. The laptop's side
// is in push.go and outbox.go, and the server's side is in inbox.go. The lines that
// travel between them are described in package syncformat.
package teamsync

import (
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/store"
)

// Sync is one database's side of a push. It is safe for concurrent use.
type Sync struct {
	db    *store.DB
	meter *meter.Meter
	runs  ledger.Runs
}

// New returns the Sync of a meter's database.
func New(m *meter.Meter, runs ledger.Runs) Sync { return Sync{m.DB(), m, runs} }

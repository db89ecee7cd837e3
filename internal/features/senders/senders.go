// Package senders knows who sends to a server, and when each was last seen. It tells
// whether a client's telemetry still arrives, and which members of a team have gone silent.
package senders

import (
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/store"
)

// Senders is safe for concurrent use.
type Senders struct {
	db      *store.DB
	reports *report.Reader
}

// New returns the senders that a database knows.
func New(db *store.DB, reports *report.Reader) Senders { return Senders{db, reports} }

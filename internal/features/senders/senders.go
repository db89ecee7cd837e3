// Package senders tracks who sends to a server, and when each was last seen.
//
// A server records the times with recorder.go, and lastseen.go reads them back. From them,
// checkup.go tells whether a client's telemetry still arrives. The file team.go finds the
// members of a team who have gone silent, and server.go stores the running server's address.
package senders

import (
	"github.com/gasto-dev/gasto/internal/features/report"
	_ "github.com/gasto-dev/gasto/internal/formats/client/registry" // declares the clients' traits
	"github.com/gasto-dev/gasto/internal/store"
)

// Senders reads and checks what a database knows about its senders. It is safe for concurrent use.
type Senders struct {
	db      *store.DB
	reports *report.Reader
}

// New returns the senders that a database knows.
func New(db *store.DB, reports *report.Reader) Senders { return Senders{db, reports} }

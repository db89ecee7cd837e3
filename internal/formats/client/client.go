// Package client defines the descriptor of a coding agent: where its logs are,
// how they are read, how it behaves, how gasto sets it up, and which cures it
// offers.
//
// Each coding agent has a package below this one that fills in a Client, and
// package registry lists them all. Start reading at Client.
package client

import "github.com/gasto-dev/gasto/internal/spend"

// Client is all that gasto knows about one coding agent.
type Client struct {
	// ID is the value of the "client" label. It is stored, so it never changes.
	ID string
	// Title is the client's name in messages for people.
	Title string

	Logs     Logs
	Requests Requests
	Traits   spend.Traits
	Setup    Setup
	Cures    Cures
}

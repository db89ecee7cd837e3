package senders

import (
	"context"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/store"
)

// Arrivals says what reaches the server from a workspace's senders. A running
// server brings it up to date every second.
type Arrivals struct {
	Senders []Sender `json:"senders"`
	// Refused is the latest export that had one of the workspace's keys and was
	// turned away, and Keyless the latest that had no live key.
	Refused *RejectedExport `json:"last_refused"`
	Keyless *RejectedExport `json:"last_without_key"`
}

// Sender says when a client last sent each signal, with any key: nil for never.
type Sender struct {
	Client  string     `json:"client"`
	First   time.Time  `json:"first_at"`
	Logs    *time.Time `json:"logs_at"`
	Traces  *time.Time `json:"traces_at"`
	Metrics *time.Time `json:"metrics_at"`
	// Advice says how to get the counts that its spans have lacked, and Advised when they last did.
	Advice  string     `json:"advice,omitempty"`
	Advised *time.Time `json:"advised_at,omitempty"`
}

// RejectedExport is an export that was turned away.
type RejectedExport struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	Key    string    `json:"key,omitempty"` // its name
}

// Arrivals returns what has reached the server for a workspace.
func (s Senders) Arrivals(ctx context.Context, workspace string) (Arrivals, error) {
	all := Arrivals{Senders: []Sender{}}
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.Arrivals()
		for _, a := range stored {
			switch {
			case a.Workspace == "":
				all.Keyless = &RejectedExport{At: a.Last.Time(), Reason: a.Reason}
			case a.Workspace != workspace:
			case a.Signal == store.Refusal:
				all.Refused = &RejectedExport{a.Last.Time(), a.Reason, a.KeyName}
			default:
				all.add(a)
			}
		}
		return err
	})
	return all, err
}

// add takes arrivals by client, the latest last.
func (all *Arrivals) add(a store.Arrival) {
	if n := len(all.Senders); n == 0 || all.Senders[n-1].Client != a.Client {
		all.Senders = append(all.Senders, Sender{Client: a.Client, First: a.First.Time()})
	}
	sender := &all.Senders[len(all.Senders)-1]
	if first := a.First.Time(); first.Before(sender.First) {
		sender.First = first
	}
	switch a.Signal {
	case store.Logs:
		sender.Logs = a.Last.TimeOrNil()
	case store.Traces:
		sender.Traces = a.Last.TimeOrNil()
	case store.Metrics:
		sender.Metrics = a.Last.TimeOrNil()
	default:
		if sender.Advised != nil && a.Last.Time().Sub(*sender.Advised) > adviceMemory {
			sender.Advice = ""
		}
		if !strings.Contains(sender.Advice, a.Reason) { // it may have several keys
			sender.Advice = strings.TrimSpace(sender.Advice + " " + a.Reason)
		}
		sender.Advised = a.Last.TimeOrNil()
	}
}

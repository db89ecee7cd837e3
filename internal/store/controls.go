package store

import (
	"encoding/json"
	"fmt"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Control is what governs a run, beyond what any source may see of it.
type Control struct {
	// Owner is the name of the agent key that started the run, if one did.
	Owner string `json:",omitempty"`
	// Events counts the run's events.
	Events int64 `json:",omitempty"`

	Estimate spend.Money `json:",omitempty"`
	// EstimatedBy is "caller" or "history", or empty where there was no estimate.
	EstimatedBy string `json:",omitempty"`
	// Reserve is what is left of the estimate, set aside under Caps. Loans say
	// how much of it came out of the ancestors' reserves.
	Reserve spend.Money `json:",omitempty"`
	Caps    []CapName   `json:",omitempty"`
	Loans   []Loan      `json:",omitempty"`

	LeaseMillis int64         `json:",omitempty"`
	LeaseUntil  spend.Instant `json:",omitempty"`
	// WaitingSince is set while the run waits, and AlertAt until that has been told.
	WaitAlertMillis       int64         `json:",omitempty"`
	WaitingSince, AlertAt spend.Instant `json:",omitempty"`
	// Finished is when a declared run ended. Calls may be booked after it.
	Finished spend.Instant `json:",omitempty"`

	ErrorMessage string `json:",omitempty"`
	EscalatedTo  string `json:",omitempty"`
	// Approval is the id of the one that the run waits for.
	Approval string `json:",omitempty"`
	// Stopped is the limit that has stopped or paused the run, and Raise what
	// an approval lifts that limit to.
	Stopped *limit.Refusal `json:",omitempty"`
	Raise   int64          `json:",omitempty"`
	// HaltedMillis is how long limits have held the run up. Its limit on duration
	// leaves that out, so that a lift works however late it comes.
	HaltedMillis int64 `json:",omitempty"`

	// CarriedCost and CarriedCalls are in the run's tree, and were spent by a
	// session before it was resumed there. Limits do not count them.
	CarriedCost  spend.Money `json:",omitempty"`
	CarriedCalls int64       `json:",omitempty"`

	// UnpricedModel is that of the latest reported call that had no price.
	UnpricedModel string `json:",omitempty"`

	// LatestCall has the labels of the run's latest call that rules of limits use.
	LatestCall spend.Labels `json:",omitzero"`

	Own, Lifted limit.Limits  `json:",omitzero"`
	Breaker     limit.Breaker `json:",omitzero"`
	// SpokeAt is when a person last spoke in a root's tree, and Unattended
	// counts the calls since.
	SpokeAt    spend.Instant `json:",omitempty"`
	Unattended int64         `json:",omitempty"`
	Rounds     int64         `json:",omitempty"`

	// A session's hook sees no call as it is made. Attended counts the tree's
	// calls from before a person last spoke, and Halted is the row of a subagent
	// that was stopped since.
	Attended, Halted int64 `json:",omitempty"`
}

// KeyName returns the name of the key whose run this is, if it is any key's.
func (c *Control) KeyName(run *Run) string {
	if c.Owner != "" {
		return c.Owner
	}
	return run.Labels.Get(access.KeyAttribute)
}

// Member returns the run as its limits see it.
func (c *Control) Member(policy *limit.Policy, run *Run) limit.Member {
	labels := &run.Labels
	if c.LatestCall[spend.Model] != "" {
		labels = new(c.LatestCall.Within(labels))
	}
	return limit.Member{Policy: policy.For(labels), Own: c.Own, Lifted: c.Lifted}
}

// Loan is a part of a run's reserve that a call or a child is using.
type Loan struct {
	From   int64 // the run's row
	Amount spend.Money
}

// Controls returns the controls of those of the runs that have any.
func (tx *Tx) Controls(runRowIDs []int64) (map[int64]*Control, error) {
	controls := map[int64]*Control{}
	var rowID int64
	var text []byte
	return controls, eachIn(tx, "SELECT run_id, control FROM controls WHERE run_id IN", runRowIDs, []any{&rowID, &text}, func() error {
		controls[rowID] = &Control{}
		if err := json.Unmarshal(text, controls[rowID]); err != nil {
			return fmt.Errorf("the control of run %d: %w", rowID, err)
		}
		return nil
	})
}

// SaveControl stores a run's control.
func (tx *Tx) SaveControl(runRowID int64, c *Control) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO controls VALUES (?, ?, ?, ?) ON CONFLICT (run_id) DO UPDATE
		SET due_at = excluded.due_at, waiting = excluded.waiting, control = excluded.control`,
		runRowID, int64(spend.Earliest(c.LeaseUntil, c.AlertAt)), int64(c.WaitingSince), string(text))
}

// RunsDue returns some of the runs, of any workspace, whose lease has ended or
// whose wait has lasted too long.
func (tx *Tx) RunsDue(now spend.Instant, limit int) ([]*Run, error) {
	return tx.runsWhere("r.id IN (SELECT run_id FROM controls WHERE due_at > 0 AND due_at <= ? ORDER BY due_at LIMIT ?)", int64(now), limit)
}

// RunsOpen returns a workspace's declared runs that are running or waiting.
// They alone have reserves.
func (tx *Tx) RunsOpen(workspace string) ([]*Run, error) {
	return tx.runsWhere(`r.id IN (SELECT run_id FROM controls WHERE due_at > 0 UNION SELECT run_id FROM controls WHERE waiting > 0)
		AND r.workspace = ?`, workspace)
}

// Event is one line of a run's history.
type Event struct {
	Kind string
	// Name is unique among the run's events of the kind.
	Name    string
	Number  int64
	At      spend.Instant
	Content string // JSON
}

// AddEvent appends to a run's history.
func (tx *Tx) AddEvent(runRowID int64, e Event) error {
	return tx.exec("INSERT INTO run_events VALUES (?, ?, ?, ?, ?, ?)", runRowID, e.Kind, e.Name, e.Number, int64(e.At), e.Content)
}

// EventContent returns the content of an event, or "" if there is none.
func (tx *Tx) EventContent(runRowID int64, kind, name string) (content string, err error) {
	err = tx.get("SELECT content FROM run_events WHERE run_id = ? AND kind = ? AND name = ?", []any{runRowID, kind, name}, &content)
	return content, err
}

// Events returns a run's events of a kind, in order.
func (tx *Tx) Events(runRowID int64, kind string) (events []Event, err error) {
	e := Event{Kind: kind}
	err = tx.each("SELECT name, number, made_at, content FROM run_events WHERE run_id = ? AND kind = ? ORDER BY number",
		[]any{runRowID, kind}, []any{&e.Name, &e.Number, &e.At, &e.Content}, func() error {
			events = append(events, e)
			return nil
		})
	return events, err
}

package store

import "github.com/gasto-dev/gasto/internal/spend"

// Approval is a run's request for a person's permission to continue.
type Approval struct {
	ID             string
	RunRowID       int64
	Reason         string
	State          spend.ApprovalState
	Asked, Decided spend.Instant
	DecidedBy      string
}

// Save stores an approval, or its decision.
func (tx ApprovalTable) Save(workspace string, a *Approval) error {
	return tx.exec(`INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, name) DO UPDATE
		SET state = excluded.state, decided_at = excluded.decided_at, decided_by = excluded.decided_by`,
		workspace, a.ID, a.RunRowID, a.Reason, string(a.State), int64(a.Asked), int64(a.Decided), a.DecidedBy)
}

func (tx *Tx) approvalsWhere(condition string, args ...any) ([]Approval, error) {
	query := "SELECT name, run_id, reason, state, asked_at, decided_at, decided_by FROM approvals WHERE " + condition
	var a Approval
	return selectRows(tx, &a, query, args, &a.ID, &a.RunRowID, &a.Reason, &a.State, &a.Asked, &a.Decided, &a.DecidedBy)
}

// Get returns the approval that has an id, or nil.
func (tx ApprovalTable) Get(workspace, id string) (*Approval, error) {
	approvals, err := tx.approvalsWhere("workspace = ? AND name = ?", workspace, id)
	if len(approvals) == 0 {
		return nil, err
	}
	return &approvals[0], err
}

// InState returns the latest of a workspace's approvals in a state, the newest first.
func (tx ApprovalTable) InState(workspace string, state spend.ApprovalState, limit int) ([]Approval, error) {
	const condition = "workspace = ? AND state = ? ORDER BY asked_at DESC, name LIMIT ?"
	return tx.approvalsWhere(condition, workspace, string(state), limit)
}

// OfRun returns a run's approvals, the oldest first.
func (tx ApprovalTable) OfRun(runRowID int64) ([]Approval, error) {
	return tx.approvalsWhere("run_id = ? ORDER BY asked_at, name", runRowID)
}

package meter

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// LabelsWithin returns the labels that a request's call will have once it is
// admitted: its own, and those that its run was started with.
func (m *Meter) LabelsWithin(ctx context.Context, r *Request) (spend.Labels, error) {
	labels := r.Call.Labels
	if len(r.Runs) == 0 {
		return labels, nil
	}
	err := m.db.Read(ctx, func(tx *store.Tx) error {
		named, err := tx.RunsNamed(r.Key.Workspace, []string{r.Runs[0].ID})
		for _, run := range named {
			if run.RunKey == r.Runs[0].RunKey {
				labels = labels.Within(&run.Labels)
			}
		}
		return err
	})
	return labels, err
}

// Withdraw takes an admitted request off its run's count of unattended calls.
// It is for one that got no answer, and is about to be admitted in another form.
func (m *Meter) Withdraw(ctx context.Context, r *Request) error {
	if len(r.Runs) == 0 {
		return nil
	}
	return m.post(ctx, r.Key.Workspace, func(p *posting) error {
		if run := p.find(r.Runs[0].RunKey); run != nil {
			line := p.lineage(run)
			root := p.edit(line[len(line)-1])
			root.Unattended = max(root.Unattended-1, 0)
		}
		return nil
	})
}

// NoteEdits stores how policies changed calls, for each workspace.
func (m *Meter) NoteEdits(ctx context.Context, edits map[string][]policy.Edit) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		for workspace, own := range edits {
			for _, edit := range own {
				if err := tx.AddEdit(workspace, edit); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// NoteVerdict adds the outcome of a shadow call to its trial.
func (m *Meter) NoteVerdict(ctx context.Context, workspace string, trial policy.Trial, target float64, tally policy.Tally) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		return tx.AddVerdicts(workspace, store.Verdicts{Trial: trial, Day: m.today(), Target: target, Tally: tally})
	})
}

// ShadowSpent returns what the shadow calls of a scope have cost today, in UTC.
func (m *Meter) ShadowSpent(ctx context.Context, workspace string, scope policy.Scope) (spent spend.Money, err error) {
	err = m.db.Read(ctx, func(tx *store.Tx) (err error) {
		spent, err = tx.ShadowSpent(workspace, scope, m.today())
		return err
	})
	return spent, err
}

func (m *Meter) today() spend.Instant { return m.now().Truncate(24 * time.Hour) }

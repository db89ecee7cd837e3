package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Deliver is Record for telemetry, which takes its key's labels.
func (m *Meter) Deliver(ctx context.Context, key *access.Key, batch spend.Batch) error {
	if err := checkBatch(batch); err != nil {
		return err
	}
	key.BindBatch(batch)
	namePayers(batch)
	if m.mayWait(key, batch) {
		return m.addToBacklog(ctx, key.Workspace, batch)
	}
	return m.db.Write(ctx, m.posted(key.Workspace, func(p *Posting) error {
		c := NewKeyScope(p, key)
		seated := c.RedirectBatch(batch)
		c.keepPayers(seated.Runs)
		_, err := p.recordWithinRoom(seated)
		return err
	}))
}

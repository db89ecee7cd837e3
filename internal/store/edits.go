package store

import (
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Add stores how a policy changed a call.
func (tx EditTable) Add(workspace string, e policy.CallEdit) error {
	return tx.exec("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
		workspace, int64(e.At), e.Call, e.AskedModel, e.AskedSize, e.SentSize)
}

// List returns the edits of the calls that began from since and before until, by the calls' keys.
func (tx EditTable) List(workspace string, since, until spend.Instant) (map[string]policy.CallEdit, error) {
	edits := map[string]policy.CallEdit{}
	var e policy.CallEdit
	const query = `SELECT made_at, call_key, asked_model, asked_size, sent_size
		FROM edits WHERE workspace = ? AND made_at >= ? AND made_at < ?`
	fields := []any{(*int64)(&e.At), &e.Call, &e.AskedModel, &e.AskedSize, &e.SentSize}
	return edits, tx.each(query, []any{workspace, int64(since), int64(until)}, fields, func() error {
		edits[e.Call] = e
		return nil
	})
}

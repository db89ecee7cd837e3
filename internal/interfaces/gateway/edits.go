package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/policy"
)

// editFlushDelay is how long edits are collected before they are written together.
const editFlushDelay = 100 * time.Millisecond

// editBuffer writes the records of policy edits in the background. They are not part of the
// bill, so a crash that loses the last few only makes the measured saving a little low.
type editBuffer struct {
	mutex   sync.Mutex
	pending map[string][]policy.CallEdit // by workspace; nil while no write is due
	writing sync.WaitGroup
}

func (g *Gateway) bufferEdit(workspace string, edit policy.CallEdit) {
	n := &g.edits
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.pending == nil {
		n.pending = map[string][]policy.CallEdit{}
		n.writing.Go(g.flushEdits)
	}
	n.pending[workspace] = append(n.pending[workspace], edit)
}

func (g *Gateway) flushEdits() {
	time.Sleep(editFlushDelay)
	g.edits.mutex.Lock()
	pending := g.edits.pending
	g.edits.pending = nil
	g.edits.mutex.Unlock()
	if err := g.features.Explainer.RecordEdits(context.Background(), pending); err != nil {
		g.log.Warn("what the policies saved on some calls could not be written down", "error", err)
	}
}

package launch

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// firstLogReads is how many of the first calls each read the logs, since a new session's log may appear late.
	firstLogReads = 3
	logReadPeriod = 5 * time.Second
)

// logReader knows when a run last read the local logs.
type logReader struct {
	mu     sync.Mutex
	reads  int
	latest time.Time
}

// BeforeCall reads the local logs, if that is due and no other call is reading them. Budgets
// learn from the logs a session's user and branch, and what other sessions spend meanwhile.
func (r *Run) BeforeCall(ctx context.Context) {
	logs := &r.logs
	if !logs.mu.TryLock() {
		return
	}
	defer logs.mu.Unlock()
	if logs.reads >= firstLogReads && time.Since(logs.latest) < logReadPeriod {
		return
	}
	// An error is ignored: the call's own caps work without the logs, and the next command reports it.
	options := ingest.Options{Workspace: spend.DefaultWorkspace}
	_, _ = ingest.Read(ctx, r.Features.Meter, ingest.LocalPlaces(os.Getenv), options)
	logs.reads++
	logs.latest = time.Now()
}

package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// firstLogReads is how many calls each wait for a read, as a new session's log may come a moment late.
	firstLogReads = 3
	logReadPeriod = 5 * time.Second
)

// logReader keeps the local logs up to date while a command runs. Budgets learn from
// them a session's user and branch, and what other sessions spend meanwhile.
type logReader struct {
	meter *meter.Meter

	mu     sync.Mutex
	reads  int
	latest time.Time
}

// beforeCall reads the logs if that is due, and no other call is reading them.
func (r *logReader) beforeCall(ctx context.Context) {
	if !r.mu.TryLock() {
		return
	}
	defer r.mu.Unlock()
	if r.reads >= firstLogReads && time.Since(r.latest) < logReadPeriod {
		return
	}
	// The call's own caps hold without the logs, and the next command tells what is wrong with them.
	_, _ = ingest.Read(ctx, r.meter, ingest.LocalPlaces(os.Getenv), ingest.Options{Workspace: spend.DefaultWorkspace})
	r.reads++
	r.latest = time.Now()
}

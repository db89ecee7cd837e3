package receiver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
)

// repeatAfter is the minimum time between two warnings on the same topic.
const repeatAfter = 10 * time.Minute

// throttledLog keeps an exporter that fails every few seconds from filling the log.
type throttledLog struct {
	log   *slog.Logger
	mutex sync.Mutex
	last  map[topic]time.Time
}

// topic identifies a kind of warning for one key. Senders cannot create topics, so there are few.
type topic struct {
	key  access.Hash
	kind string
}

func newThrottledLog(log *slog.Logger) *throttledLog {
	return &throttledLog{log: log, last: map[topic]time.Time{}}
}

// warn logs a warning, unless one of this kind was logged recently for the key, which may be nil.
func (q *throttledLog) warn(key *access.Key, kind, message string, details ...slog.Attr) {
	t := topic{kind: kind}
	if key != nil {
		t.key = key.Hash
		details = append(details, slog.String("workspace", key.Workspace), slog.String("key", key.Name))
	}
	q.mutex.Lock()
	due := time.Since(q.last[t]) > repeatAfter
	if due {
		q.last[t] = time.Now()
	}
	q.mutex.Unlock()
	if due {
		q.log.LogAttrs(context.Background(), slog.LevelWarn, message, details...)
	}
}

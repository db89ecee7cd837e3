package receiver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
)

// repeatAfter is the least time between two like warnings in the log.
const repeatAfter = 10 * time.Minute

// quietLog keeps an exporter that fails every few seconds from filling the log.
type quietLog struct {
	log   *slog.Logger
	mutex sync.Mutex
	last  map[topic]time.Time
}

// topic is chosen by gasto and its operator alone, so there are few.
type topic struct {
	key  access.Hash
	kind string
}

func newQuietLog(log *slog.Logger) *quietLog {
	return &quietLog{log: log, last: map[topic]time.Time{}}
}

// warn logs unless a warning of this kind was logged lately. The key may be nil.
func (q *quietLog) warn(key *access.Key, kind, message string, details ...slog.Attr) {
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

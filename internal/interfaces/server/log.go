package server

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// repeatAfter is how long the same error stays out of the log. While the
// database is down, every request fails with it.
const repeatAfter = 10 * time.Second

// throttledLog logs the same error at most once in repeatAfter, with the number of times it was skipped.
type throttledLog struct {
	slog.Handler
	mutex sync.Mutex
	// The key of these is the message, with the route, job or provider that it names.
	logged  map[string]time.Time
	skipped map[string]int
}

// NewLog returns a log that a failure of every request does not flood.
func NewLog(handler slog.Handler) *slog.Logger {
	return slog.New(&throttledLog{Handler: handler, logged: map[string]time.Time{}, skipped: map[string]int{}})
}

func (l *throttledLog) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelError && !l.due(&r) {
		return nil
	}
	return l.Handler.Handle(ctx, r)
}

func (l *throttledLog) due(r *slog.Record) bool {
	kind := r.Message
	r.Attrs(func(a slog.Attr) bool {
		if a.Key != "error" {
			kind += a.String()
		}
		return true
	})
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if r.Time.Sub(l.logged[kind]) < repeatAfter {
		l.skipped[kind]++
		return false
	}
	if n := l.skipped[kind]; n > 0 {
		r.AddAttrs(slog.Int("times_since_last_logged", n))
	}
	l.logged[kind] = r.Time
	l.skipped[kind] = 0
	return true
}

package server

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// repeatAfter is how long the same error stays out of the log. While the
// database is away, every request meets it.
const repeatAfter = 10 * time.Second

// calmLog passes on an error's message once in a while, with a count of the times between.
type calmLog struct {
	slog.Handler
	mutex sync.Mutex
	// These are by message, and by the route, job or provider that it names.
	logged  map[string]time.Time
	skipped map[string]int
}

// NewLog returns a log that a failure of every request does not flood.
func NewLog(handler slog.Handler) *slog.Logger {
	return slog.New(&calmLog{Handler: handler, logged: map[string]time.Time{}, skipped: map[string]int{}})
}

func (l *calmLog) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelError && !l.due(&r) {
		return nil
	}
	return l.Handler.Handle(ctx, r)
}

func (l *calmLog) due(r *slog.Record) bool {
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
	l.logged[kind], l.skipped[kind] = r.Time, 0
	return true
}

package server

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestARepeatedErrorIsLoggedOnceInAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := NewLog(slog.NewTextHandler(&out, nil))
		for attempt := range 100 {
			log.Error("a call failed", "provider", "first", "error", attempt)
		}
		log.Error("a call failed", "provider", "second", "error", 0)
		time.Sleep(repeatAfter)
		log.Error("a call failed", "provider", "first", "error", 0)

		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		if len(lines) != 3 || !strings.Contains(lines[1], "second") || !strings.HasSuffix(lines[2], "times_since_last_logged=99") {
			t.Errorf("got %q", lines)
		}
	})
}

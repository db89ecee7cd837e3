package scripted

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTheCacheKeepsMarkedPrefixesForAWhile(t *testing.T) {
	now := time.Unix(0, 0)
	cache := Cache{Now: func() time.Time { return now }}
	long := strings.Repeat("word", 2000)
	for _, step := range []struct {
		about, format, model, system, mark string
		later                              time.Duration
		reads, writes                      bool
	}{
		{about: "no mark", system: long},
		{about: "too short", system: "word", mark: "5m"},
		{about: "first", system: long, mark: "5m", writes: true},
		{about: "again", system: long, mark: "5m", later: 4 * time.Minute, reads: true},
		{about: "kept by its use", system: long, mark: "5m", later: 4 * time.Minute, reads: true},
		{about: "another model", model: "other", system: long, mark: "5m", writes: true},
		{about: "changed", system: "a" + long, mark: "5m", writes: true},
		{about: "expired", system: long, mark: "1h", later: 6 * time.Minute, writes: true},
		{about: "within the hour", system: long, mark: "1h", later: 50 * time.Minute, reads: true},
		{about: "unasked, first", format: "openai", model: "gpt", system: long},
		{about: "unasked, again", format: "openai", model: "gpt", system: long, reads: true},
	} {
		now = now.Add(step.later)
		control := ""
		if step.mark != "" {
			control = fmt.Sprintf(`,"cache_control":{"ttl":%q}`, step.mark)
		}
		body := fmt.Sprintf(`{"system":[{"text":%q%s}],"messages":[{"role":"user","content":%q}]}`, step.system, control, step.about)
		u := cache.Bill(&Call{Format: step.format, Model: step.model, Body: []byte(body)}, 1)
		if extra := u.Prompt() - int64(len(step.system)/4); (u.CacheRead > 1800) != step.reads || (u.CacheWrite() > 1800) != step.writes || extra < 0 || extra > 30 {
			t.Errorf("%s: %+v", step.about, u)
		}
	}
}

package senders

import (
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const day = 24 * time.Hour

var now = time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC)

func TestSenderCheck(t *testing.T) {
	before := func(d time.Duration) *time.Time { return new(now.Add(-d)) }
	recently := before(5 * time.Minute)
	for name, c := range map[string]struct {
		sender  Sender
		missed  int64
		health  Health
		summary string
	}{
		"not used yet":        {Sender{}, 0, Waiting, "nothing has arrived yet"},
		"used, nothing sent":  {Sender{}, 1, Broken, "the logs have 1 call since"},
		"logs":                {Sender{Logs: recently}, 0, Working, "last arrived 5 min ago"},
		"traces after logs":   {Sender{Logs: before(day), Traces: recently}, 0, Working, "5 min ago"},
		"only metrics":        {Sender{Metrics: recently}, 0, Broken, "only metrics"},
		"traces do not count": {Sender{Client: spend.ClaudeCode, Traces: recently}, 0, Broken, "only traces"},
		"stopped":             {Sender{Logs: before(3 * day)}, 2, Broken, "stopped 3 days ago, while the logs went on with 2 calls"},
		"recent advice":       {Sender{Traces: recently, Advised: before(time.Hour)}, 0, Suspect, "spans lack counts"},
		"old advice":          {Sender{Traces: recently, Advised: before(2 * day)}, 0, Working, "last arrived"},
	} {
		got := c.sender.Check(c.missed, now)
		if got.Health != c.health || !strings.Contains(got.Summary, c.summary) {
			t.Errorf("%s: got %s, %q; want %s, %q", name, got.Health, got.Summary, c.health, c.summary)
		}
		if (got.Advice == "") != (c.health == Working) {
			t.Errorf("%s: the state %s comes with the advice %q", name, got.Health, got.Advice)
		}
	}
}

func TestMemberState(t *testing.T) {
	before := func(d time.Duration) spend.Instant { return spend.InstantOf(now.Add(-d)) }
	for name, c := range map[string]struct {
		seen activity
		want string
	}{
		"no calls":               {activity{}, NeverSeen},
		"never had telemetry":    {activity{last: before(time.Hour)}, Active},
		"after a long weekend":   {activity{before(5 * day), before(5 * day)}, Active},
		"silent":                 {activity{before(6 * day), before(9 * day)}, Silent},
		"telemetry a day behind": {activity{before(0), before(day)}, Active},
		"telemetry stopped":      {activity{before(0), before(day + time.Hour)}, NoTelemetry},
	} {
		if got := c.seen.state(spend.InstantOf(now)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

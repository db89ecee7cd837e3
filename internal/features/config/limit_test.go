package config

import (
	"maps"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

func TestLimitsAreReadAsFlagsAre(t *testing.T) {
	c, err := Load(homeWith(t, "[[limit]]\nagent = 'a'\nwhere = ['team != pay']\nmax_cost = 0.05\nmax_duration = '2s'\nmax_loop = 'none'\non_limit = 'pause'\ntarget_score = 1"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[limit.Kind]int64{limit.MaxCost: int64(5 * spend.Cent), limit.MaxDuration: 2000, limit.MaxLoop: limit.None}
	if got := c.Limits[0]; !maps.Equal(got.Max, want) || !got.Pause || got.TargetScore != 1 || strings.Join(got.Where.Conditions(), " ") != "agent=a team!=pay" {
		t.Errorf("%+v", got)
	}
}

func TestBadLimitsAndKeysNameTheLine(t *testing.T) {
	for _, text := range []string{
		"[[limit]]\n\nmax_cost = -1", "[[limit]]\n\nmax_duration = 5", "[[limit]]\n\nagnet = 'a'", "[[limit]]\n\non_limit = 'wait'",
		"[[limit]]\n\nwhere = 'team=pay'", "[[limit]]\n\nwhere = ['day=today']", "[[policy]]\nretry = true\nwhere = ['mcp=stock']", "[[policy]]\nretry = true\nmodel = 'gpt-*'",
		"[[limit]]\nmax_cost = 1\n[[limit]]\nmax_calls = 1", "[[key]]\nname = 'a'\nrole = 'boss'", "[[key]]\nname = 'a'\nkey_env = 'gasto_abc'\nrole = 'agent'",
	} {
		if _, err := Load(homeWith(t, text)); err == nil || !strings.Contains(err.Error(), "gasto.toml:3:") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

type forecast struct {
	Before float64 `json:"before_usd"`
	After  float64 `json:"after_usd"`
	Stops  []struct {
		Run, Limit string
		Calls      int
	} `json:"stopped_runs"`
}

func (h *home) whatIf(policies string) (f forecast) {
	h.write("try.toml", policies)
	h.json(&f, "whatif", h.path("try.toml"))
	return f
}

// billedBySize returns a provider with a prompt cache. It throttles the calls that refuses selects.
func billedBySize(refuses func(*scripted.Call) bool) *scripted.Provider {
	var cache scripted.Cache
	return &scripted.Provider{Script: func(call *scripted.Call) scripted.Script {
		if refuses != nil && refuses(call) {
			return scripted.Script{Status: http.StatusTooManyRequests}
		}
		return scripted.Script{Usage: cache.Bill(call, 10)}
	}}
}

// chat holds a cached conversation, and returns the last answer.
func (g *gatewayServer) chat(turns int, taskOf func(turn int) string) (last answer) {
	history := `{"role":"user","content":"Begin."}`
	for n := range turns {
		body := fmt.Sprintf(`{"model":%q,"max_tokens":99,"cache_control":{"type":"ephemeral"},"system":[{"type":"text","text":%q,"cache_control":{"type":"ephemeral"}}],"messages":[%s]}`,
			opus, strings.Repeat("rule", 1500), history)
		last = g.message(body, "Gasto-Run", "talk", "Gasto-Agent", "talker", "Gasto-Task", taskOf(n))
		wantStatus(g.t, "a turn", last, http.StatusOK)
		history += fmt.Sprintf(`,{"role":"assistant","content":"Done."},{"role":"user","content":"%d %s"}`, n, strings.Repeat("item", 1000))
	}
	return last
}

func wantNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.05*math.Abs(want) {
		t.Errorf("%s is $%.4f, want about $%.4f", what, got, want)
	}
}

func TestWhatIfAndSavingsAgreeWithTheBills(t *testing.T) {
	t.Parallel()
	for name, policies := range map[string]string{
		"trimmed": "[[policy]]\nkeep_messages = 6",
		"routed":  "[[policy]]\ntask = \"easy\"\ntier = \"economy\"", // now and then, which loses the cache
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			taskOf := func(turn int) string { return map[bool]string{true: "easy", false: "hard"}[turn >= 56] }
			plain, steered := newPolicyGateway(t, billedBySize(nil), allTiers), newPolicyGateway(t, billedBySize(nil), allTiers+policies)
			plain.chat(60, taskOf)
			wantHeaders(t, steered.chat(60, taskOf), "Gasto-Policy", name)
			before, after, f := plain.total().Cost, steered.total().Cost, plain.whatIf(policies)
			wantUSD(t, "the bill before", f.Before, before)
			wantNear(t, "the saving foreseen", f.Before-f.After, before-after)
			wantNear(t, "the saving measured", steered.saving(), before-after)
			wantText(t, steered.ok("savings"), "talker", name)
			if name == "routed" {
				var tiers struct {
					Total struct {
						OnTop float64 `json:"top_tier_usd"`
					}
				}
				steered.json(&tiers, "report", "--by", "tier")
				wantNear(t, "the cost on the top tier", tiers.Total.OnTop, before)
				return
			}
			var why struct {
				Findings []struct{ Kind, Policy string }
			}
			if plain.json(&why, "why"); len(why.Findings) == 0 || plain.whatIf(why.Findings[0].Policy).After >= before {
				t.Errorf("no policy of the findings saves anything: %+v", why)
			}
		})
	}
}

func TestWhatIfNamesTheRunsThatALimitStops(t *testing.T) {
	t.Parallel()
	g := newPolicyGateway(t, scripted.New(dime), allTiers)
	for _, run := range strings.Fields("a b b c c") {
		g.message(dimeRequest, "Gasto-Run", run, "Gasto-Parent-Run", map[string]string{"c": "b"}[run])
	}
	const limit = "[[limit]]\nmax_cost = 0.25\n"
	f := g.whatIf(limit)
	if wantUSD(t, "the bill", f.After, 0.30); len(f.Stops) != 1 || f.Stops[0].Run != "b" || f.Stops[0].Calls != 2 || f.Stops[0].Limit != "cost" {
		t.Errorf("the stops are %+v", f.Stops)
	}
	wantText(t, g.ok("whatif", g.path("try.toml")), "$0.50 would have been ~$0.30", "stop 1 run")
	f = g.whatIf(limit + "[[policy]]\ntier = \"economy\"")
	if wantUSD(t, "the bill on a cheaper model", f.After, 0.10); len(f.Stops) != 0 {
		t.Errorf("the stops are %+v", f.Stops)
	}
	g.write("try.toml", "[[limit]]\nmax_cots = 1")
	wantText(t, g.run("whatif", g.path("try.toml")).stderr, "try.toml:2:", "max_cost")
}

func TestChronicThrottlingIsAFinding(t *testing.T) {
	t.Parallel()
	g := newPolicyGateway(t, billedBySize(func(call *scripted.Call) bool { return call.Model == novaPro }), allTiers+"[[policy]]\nfallback = true\nattempts = 1")
	for n := range 20 {
		if n == 19 && strings.Contains(g.ok("why"), "throttling") {
			t.Error("a few refusals are a finding")
		}
		g.converse("hello")
	}
	wantText(t, g.ok("why"), "throttling", "20 of 20 calls")
}

package policy

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

func TestEachPartComesFromTheNarrowestRule(t *testing.T) {
	retry := &Retry{}
	set := Set{Rules: []Rule{
		{Scope: Scope{Agent: "a", Task: "hard"}, Plan: Plan{Tier: Premium}},
		{Scope: Scope{Agent: "a"}, Plan: Plan{Tier: Standard}},
		{Scope: Scope{Agent: "a"}, Plan: Plan{Tier: Economy}},
		{Scope: Scope{}, Plan: Plan{Retry: retry}},
		{Scope: Scope{Provider: "other"}, Plan: Plan{Tier: Premium}},
	}}
	for labels, tier := range map[spend.Labels]Tier{
		{}:                                     NoTier,
		{spend.Agent: "a"}:                     Economy,
		{spend.Agent: "a", spend.Task: "hard"}: Premium,
		{spend.Agent: "a", spend.Purpose: "title"}: NoTier,
	} {
		if got := set.For("p", &labels, false); got != (Plan{Tier: tier, Retry: retry}) {
			t.Errorf("%v: %+v, want %s", labels, got, tier)
		}
	}
}

func TestRetriesStayWithinTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		millis := func(name string) time.Duration {
			return time.Duration(rapid.IntRange(0, 4000).Draw(t, name)) * time.Millisecond
		}
		r := Retry{Attempts: rapid.IntRange(1, 10).Draw(t, "attempts"), Budget: millis("budget")}
		state := Throttling{Attempts: 1, Latest: millis("refusal") / 8}
		state.Elapsed = state.Latest
		for {
			state.RetryAfter = millis("asked") / 4
			wait, again := r.Backoff(state, rapid.Float64Range(0, 1).Draw(t, "jitter"))
			if !again {
				return
			}
			state.Attempts++
			state.Elapsed += wait + state.Latest
			if state.Elapsed > r.Budget || state.Attempts > r.Attempts || wait < state.RetryAfter || wait > longestBackoff {
				t.Fatalf("%+v after a wait of %s, under %+v", state, wait, r)
			}
		}
	})
}

func TestTheIntervalCoversTheTrueRate(t *testing.T) {
	if j := (Tally{Agreed: 81, Differed: 182}).Judge(0.95); math.Abs(j.Low-0.2553) > 1e-4 || math.Abs(j.High-0.3662) > 1e-4 {
		t.Errorf("81 of 263 gives %+v", j)
	}
	chance := rand.New(rand.NewPCG(1, 1))
	for _, rate := range []float64{0.985, 0.8} {
		covered := 0
		for range 1000 {
			tally := Tally{Cost: 2, CandidateCost: 1}
			for range 500 {
				if chance.Float64() < rate {
					tally.Agreed++
				} else {
					tally.Differed++
				}
				if rate < 0.9 && tally.Judge(0.95).Advice == Switch {
					t.Fatalf("%+v is advised", tally)
				}
			}
			if j := tally.Judge(0.95); j.Low <= rate && rate <= j.High {
				covered++
			}
		}
		if covered < 930 {
			t.Errorf("%d of 1,000 intervals cover %v", covered, rate)
		}
	}
}

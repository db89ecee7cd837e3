package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	usageHeader = "usage_date_utc,model_version,api_key,workspace,usage_input_tokens_no_cache,usage_output_tokens\n"
	costHeader  = "usage_date_utc,model,workspace,api_key,token_type,cost_usd\n"
	callsHeader = "id,timestamp,client,model,input_tokens,output_tokens\n"
)

type reconciled struct {
	Total struct {
		Stated     float64 `json:"statement_usd"`
		Metered    float64 `json:"metered_usd"`
		Difference float64 `json:"difference_usd"`
		Unseen     float64 `json:"unseen_calls_usd"`
		Counts     float64 `json:"other_counts_usd"`
		Rates      float64 `json:"other_rates_usd"`
		Uncovered  float64 `json:"not_covered_usd"`
	}
	Added float64                    `json:"added_usd"`
	Cures []struct{ Command string } `json:"price_commands"`
}

// statedHome has four days. On each, the statement differs from the calls for one reason.
// The provider gives a discount of 10% on Haiku.
func statedHome(t *testing.T) *home {
	h := newHome(t)
	h.imports("usage.csv", usageHeader+`2026-12-01,claude-sonnet-4-6,k,Default,300000,30000
2026-12-02,claude-sonnet-4-6,k,Default,100000,20000
2026-12-03,claude-haiku-4-5-20251001,k,Default,100000,100000
2026-12-04,claude-sonnet-4-6,k,Default,100000,10000
`)
	h.imports("calls.csv", callsHeader+`a,2026-12-01T23:59:00Z,app,claude-sonnet-4-6,100000,10000
b,2026-12-02T00:00:00Z,app,claude-sonnet-4-6,100000,10000
c,2026-12-03T10:00:00Z,app,claude-haiku-4-5,100000,100000
d,2026-12-04T10:00:00Z,app,claude-sonnet-4-6,100000,10000
e,2026-12-04T10:00:00Z,app,claude-opus-4-6,100000,10000
f,2026-12-04T10:00:00Z,app,gpt-5.4,100000,10000
`)
	h.imports("cost.csv", costHeader+`2026-12-01,Claude Sonnet 4.6,Default,k,input_no_cache,0.90
2026-12-01,Claude Sonnet 4.6,Default,k,output,0.45
2026-12-02,Claude Sonnet 4.6,Default,k,output,0.60
2026-12-03,Claude Haiku 4.5,Default,k,output,0.54
2026-12-04,Claude Sonnet 4.6,Default,k,output,0.45
`)
	return h
}

func TestReconcileSplitsTheDifference(t *testing.T) {
	t.Parallel()
	h := statedHome(t)
	var r reconciled
	h.json(&r, "reconcile")
	if got := fmt.Sprint(r.Total, r.Added); got != "{2.94 2.7 0.24 0.9 0.15 -0.06 -0.75} 1.05" {
		t.Errorf("got %s", got)
	}
	wantUSD(t, "the bill", h.total().Cost, 2.7+0.4+1.05)
	wantText(t, h.ok("reconcile"), "never seen", "other counts", "other rates", "not covered",
		"gasto prices discount 10 --provider anthropic --model claude-haiku-4-5")

	h.ok("prices", "discount", "10", "--provider", "anthropic", "--model", "claude-haiku-4-5")
	if h.json(&r, "reconcile"); r.Total.Rates != 0 || len(r.Cures) != 0 {
		t.Errorf("after the command there is %+v", r)
	}
	if h.json(&r, "reconcile", "--since", "2026-12-02", "--until", "2026-12-02", "--tz", "America/Los_Angeles"); r.Total.Difference != 0.15 {
		t.Errorf("the second day has %+v", r)
	}
	h.ok("check")
}

func TestAStatementFollowsThePrices(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.ok("credits", "add", "--usd", "100")
	h.imports("cost.csv", costHeader+"2098-12-01,Claude Sonnet 4.6,Default,k,output,0.60\n")
	h.imports("calls.csv", callsHeader+"a,2098-12-01T10:00:00Z,app,claude-sonnet-4-6,100000,10000\n")
	credits := h.ok("credits", "--json")
	wantText(t, credits, "99.4")
	for rate, want := range map[string]float64{"1": 0.6, "10": 1.15, "4": 0.6} {
		h.ok("prices", "set", "claude-sonnet-4-6", "--input", rate)
		wantUSD(t, "the bill at an input rate of "+rate, h.total().Cost, want)
		wantText(t, h.ok("credits", "--json"), "99.4")
		h.ok("check")
	}
	h.ok("import", "--undo", "calls.csv", "cost.csv")
	h.ok("check")
}

func TestASubscriptionsCallsDoNotLessenAStatement(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write("gasto/gasto.toml", "[[subscription]]\nname = \"Max\"\nmonthly_usd = 100\nseats = 1\ncovers = [\"client=claude-code\"]\n")
	h.imports("before.csv", callsHeader+"a,2026-12-01T10:00:00Z,claude-code,claude-sonnet-4-6,100000,10000\n")
	h.imports("cost.csv", costHeader+"2026-12-01,Claude Sonnet 4.6,Default,k,output,2\n")
	h.imports("after.csv", callsHeader+"b,2026-12-01T11:00:00Z,claude-code,claude-sonnet-4-6,100000,10000\nc,2026-12-01T11:00:00Z,app,claude-sonnet-4-6,100000,10000\n")
	wantUSD(t, "the bill", h.total().Cost, 2.9)
	var r reconciled
	if h.json(&r, "reconcile"); r.Total.Uncovered != -0.9 || r.Total.Unseen != 1.55 {
		t.Errorf("got %+v", r)
	}
	h.ok("check")
}

func TestALiveCallLessensTodaysStatement(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.ok("budgets", "set", "all", "--limit", "50", "--per", "month")
	today := time.Now().UTC()
	h.imports("cost.csv", costHeader+today.Format(time.DateOnly)+",Claude Sonnet 4.6,Default,k,output,2\n")
	h.write(".claude/projects/p/s1.jsonl", `{"type":"assistant","sessionId":"s1","timestamp":"`+today.Format(time.RFC3339)+`","requestId":"req_1","message":`+
		`{"id":"msg_1","model":"claude-sonnet-4-6","stop_reason":"end_turn","usage":{"input_tokens":100000,"output_tokens":10000}}}`+"\n")
	sources := h.by("source")
	wantUSD(t, "the call", sources["logs"].Cost, 0.45)
	wantUSD(t, "the rest of the statement", sources["import"].Cost, 1.55)
	h.ok("check")
}

func TestStatementsSurviveExportAndPush(t *testing.T) {
	t.Parallel()
	h, s := statedHome(t), newHome(t).serve()
	want := h.ok("reconcile", "--json")
	laptop := h.joins(s.url, s.key("agent"))
	laptop.ok("push")
	wantSame(t, "the server's answer", newHome(t).joins(s.url, s.admin).ok("reconcile", "--json"), want)

	copied := newHome(t)
	copied.imports("export.csv", h.ok("export"))
	wantSame(t, "the answer from an export", copied.ok("reconcile", "--json"), want)

	h.imports("cost.csv", costHeader+"2026-12-01,Claude Sonnet 4.6,Default,k,input_no_cache,0.50\n")
	laptop.ok("push")
	wantUSD(t, "the server's bill after a correction", s.total().Cost, h.total().Cost)

	// The second table corrects a call and is never pushed, so its undo must leave the server as it was.
	h.imports("more.csv", callsHeader+"f,2026-12-04T10:00:00Z,app,gpt-5.4,1,1\n")
	for _, undone := range []string{"more.csv", "calls.csv", "usage.csv", "cost.csv"} {
		h.ok("import", "--undo", undone)
		laptop.ok("push")
		wantSame(t, "the server's bill without "+undone, s.ok("report", "--by", "day,model", "--json"), h.ok("report", "--by", "day,model", "--json"))
	}
	wantSame(t, "the server's runs", s.ok("runs", "--json"), h.ok("runs", "--json"))
	s.ok("check")
}

func TestADayThatIsDownloadedAgain(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	download := func(dollars ...float64) string {
		text := costHeader
		for i, amount := range dollars {
			text += fmt.Sprintf("2026-12-%02d,Claude Sonnet 4.6,Default,k,output,%g\n", i+1, amount)
		}
		return text
	}
	for _, step := range []struct {
		name, content string
		want          float64
	}{
		{"first.csv", download(12500, 1), 12501},
		{"grown.csv", download(12500, 2), 12502},
		{"first.csv", download(12500, 1), 12502},
		{"mended.csv", download(1.25, 2, 4), 7.25},
		{"grown.csv", download(12500, 2), 7.25},
		{"older.csv", download(1.25, 0.5), 7.25},
	} {
		h.imports(step.name, step.content)
		wantUSD(t, "the bill after "+step.name, h.total().Cost, step.want)
	}
	copied := newHome(t)
	copied.imports("export.csv", h.ok("export"))
	wantUSD(t, "the bill from an export", copied.total().Cost, 7.25)

	h.ok("import", "--undo", "mended.csv", "older.csv")
	wantUSD(t, "the bill after an undo", h.total().Cost, 12502)
	h.ok("check")

	together := newHome(t)
	together.write("cost (1).csv", download(2))
	together.write("cost.csv", download(1))
	together.ok("import", "cost (1).csv", "cost.csv")
	wantUSD(t, "two downloads in one command", together.total().Cost, 2)
}

func TestOpenRoutersNamesForOneModel(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.imports("calls.csv", "generation_id,created_at,cost_total,model_permaslug\ngen-1,2026-12-01 10:00,1,moonshotai/kimi-k2.5-0127\n")
	h.imports("proxy.csv", "request_id,startTime,call_type,model,spend\ngen-2,2026-12-01 10:00,acompletion,openrouter/anthropic/claude-sonnet-4.6,2\n")
	h.imports("days.csv", "date,slug,usage\n2026-12-01,moonshotai/kimi-k2.5,1.5\n2026-12-01,anthropic/claude-sonnet-4.6,2\n")
	wantUSD(t, "the bill", h.total().Cost, 3.5)
}

func TestThePrintedCommandClosesTheGap(t *testing.T) {
	t.Parallel()
	const calls = "id,timestamp,provider,model,input_tokens,output_tokens\na,2026-12-01T10:00:00Z,"
	for name, c := range map[string]struct {
		files []string
		bill  float64
	}{
		"a snapshot with rates of its own": {bill: 0.6, files: []string{
			calls + "openai,gpt-4o-2024-05-13,100000,0\n",
			"start_time,num_model_requests,model,input_tokens\n1796083200,1,gpt-4o-2024-05-13,100000\n",
			"start_time,amount_value,line_item\n1796083200,0.6,\"gpt-4o-2024-05-13, input\"\n",
		}},
		"a reseller's discount": {bill: 0.24 + 0.3, files: []string{
			calls + "openrouter,anthropic/claude-sonnet-4.6,100000,0\nb,2026-12-01T11:00:00Z,anthropic,claude-sonnet-4-6,100000,0\n",
			"date,slug,usage,prompt_tokens\n2026-12-01,anthropic/claude-sonnet-4.6,0.24,100000\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			for i, content := range c.files {
				h.imports(fmt.Sprint(i, ".csv"), content)
			}
			var r reconciled
			if h.json(&r, "reconcile"); len(r.Cures) != 1 {
				t.Fatalf("got %+v", r)
			}
			h.ok(strings.Fields(r.Cures[0].Command)[1:]...)
			if h.json(&r, "reconcile"); r.Total.Difference != 0 {
				t.Errorf("after the command there is %+v", r)
			}
			wantUSD(t, "the bill", h.total().Cost, c.bill)
		})
	}
}

func TestNoCommandIsPrintedForCallsWithTheirOwnDollars(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const proxy = "request_id,startTime,call_type,model,spend,prompt_tokens\na,2026-12-01 10:00,acompletion,claude-sonnet-4-6,0.3,100000\n"
	h.imports("proxy.csv", proxy)
	h.imports("usage.csv", usageHeader+"2026-12-01,claude-sonnet-4-6,k,Default,100000,0\n")
	h.imports("cost.csv", costHeader+"2026-12-01,Claude Sonnet 4.6,Default,k,input_no_cache,0.27\n")
	if out := h.ok("reconcile"); strings.Contains(out, "gasto prices") || !strings.Contains(out, "cost_usd=") {
		t.Errorf("got\n%s", out)
	}
	h.imports("proxy.csv", proxy, "--column", "cost_usd=")
	wantText(t, h.ok("reconcile"), "gasto prices discount 10 ")
}

func TestALoggedCallIsOnTheStatementOfTheServiceThatRecordedIt(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write(".claude/projects/p/s1.jsonl", `{"type":"assistant","sessionId":"s1","timestamp":"2026-12-01T10:00:00Z","message":`+
		`{"id":"gen-1","model":"claude-sonnet-4-6","stop_reason":"end_turn","usage":{"input_tokens":100000,"output_tokens":10000}}}`+"\n")
	h.imports("calls.csv", "generation_id,created_at,cost_total,model_permaslug,tokens_prompt,tokens_completion\n"+
		"gen-1,2026-12-01 10:00,0.45,anthropic/claude-4.6-sonnet-20260217,100000,10000\n")
	h.imports("days.csv", "date,slug,usage\n2026-12-01,anthropic/claude-sonnet-4.6,0.45\n")
	wantUSD(t, "the bill", h.total().Cost, 0.45)
	h.ok("check")
}

func TestAFineTunedModelsUsageAndCost(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.imports("usage.csv", "start_time,num_model_requests,model,input_tokens\n1796083200,1,ft:gpt-4o-2024-08-06:acme::abc,1000000\n")
	h.imports("cost.csv", "start_time,amount_value,line_item\n1796083200,3.75,\"ft-gpt-4o-2024-08-06, input\"\n")
	wantUSD(t, "the bill", h.total().Cost, 3.75)
}

package table

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

func exampleFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Each line is a row's time in UTC, model, input, cache reads, cache writes, output and dollars.
func TestProvidersExports(t *testing.T) {
	book, err := price.NewBook(nil, price.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	const converse = "12-01 10:00 global.anthropic.claude-sonnet-4-6 10000 100000 20000 1000 0.15"
	for name, want := range map[string][]string{
		"anthropic-usage.csv": {
			"12-01 00:00 claude-sonnet-4-6 100000 2000000 300000 50000 3.1",
			"12-02 00:00 claude-sonnet-4-6 1000000 0 0 100000 2.25",
			"12-13 00:00 claude-sonnet-4-5-20250929 1000000 0 0 100000 8.25",
			"12-14 00:00 claude-opus-4-6 100000 0 0 0 3.3",
		},
		"anthropic-usage.json": {"12-01 00:00 claude-sonnet-4-6 100000 2000000 300000 50000 3.1", "12-01 00:00 claude-sonnet-4-5 1000000 0 0 0 3"},
		"anthropic-cost.csv":   {"12-01 00:00  0 0 0 0 0.05", "12-01 00:00 claude-sonnet-4-6 0 0 0 0 1.35", "12-13 00:00 claude-3-5-haiku 0 0 0 0 1800"},
		"anthropic-cost.json":  {"12-01 00:00 claude-sonnet-4-6 0 0 0 0 1.2345", "12-02 00:00  0 0 0 0 10"},
		"openai-usage.csv":     {"12-02 00:00 gpt-4o-2024-08-06 600000 400000 0 100000 3", "12-02 00:00 gpt-4o-2024-08-06 1000000 0 0 0 1.25"},
		"openai-audio.json":    {"12-01 00:00 gpt-audio 1000 0 0 500 0.0527"},
		"openai-cost.csv":      {"12-01 00:00 gpt-4o-2024-08-06 0 0 0 0 2.25", "12-01 00:00 gpt-4o-2024-08-06 0 0 0 0 0", "12-02 00:00  0 0 0 0 0.5"},
		"openai-cost.json":     {"12-02 00:00 text-embedding-3-small 0 0 0 0 0.130804383"},
		"openrouter-calls.csv": {"12-01 10:04 anthropic/claude-sonnet-4-6 712 4000 0 1258 0.0377", "12-13 10:05 openai/gpt-5.4 10000 0 0 1000 0.105"},
		"openrouter-days.csv":  {"12-01 00:00 anthropic/claude-sonnet-4.6 1100000 0 0 20000 0.9", "12-13 00:00 anthropic/claude-sonnet-4.6 700965665 0 0 3009973 1430.07"},
		"openrouter-days.json": {"12-01 00:00 anthropic/claude-sonnet-4.6 1100000 0 0 20000 0.9"},
		"cursor.csv":           {"12-01 10:00 auto 400 100000 10000 3000 0.06", "12-13 10:05 claude-sonnet-4-6 100000 0 0 10000 0.45", "12-13 10:07 gpt-5.4 5000 0 0 0 0"},
		"bedrock.jsonl": {
			converse,
			"12-01 10:01 arn:aws:bedrock:us-east-1:111122223333:inference-profile/global.anthropic.claude-sonnet-4-6 10000 100000 10000 1000 0.135",
		},
		"bedrock-cloudwatch.json": {converse},
		"bedrock-insights.csv":    {converse},
		"litellm.json":            {"12-01 10:01 gpt-5.4 6000 4000 0 1000 0.031", "12-01 10:03 gpt-5.4 10000 0 0 1000 0.04"},
		"litellm.csv":             {"12-01 10:01 gpt-5.4 6000 4000 0 1000 0.031"},
		"langfuse.jsonl":          {"12-01 10:00 gpt-5.4 6000 4000 0 1000 0.031", "12-01 10:00 gpt-5.4 6000 4000 0 1000 0.04"},
	} {
		r := read(t, exampleFile(t, name), Options{Zone: time.FixedZone("", -8*3600)})
		var got []string
		for _, s := range r.Sightings {
			cost, _ := book.Price(s)
			u := s.Usage
			got = append(got, fmt.Sprintln(s.At.Time().Format("01-02 15:04"), s.Labels[spend.Model], u.Input, u.CacheRead, u.CacheWrite(), u.Output, cost.Decimal()))
		}
		if got, want := strings.Join(got, ""), strings.Join(want, "\n")+"\n"; got != want {
			t.Errorf("%s gives\n%swant\n%s", name, got, want)
		}
		if r.table.Format == nil || r.skipped != nil || r.table.Uncounted != nil || strings.Contains(r.bill(), "SECRET") {
			t.Errorf("%s is of format %v, skips %q and does not count %q", name, r.table.Format, r.skipped, r.table.Uncounted)
		}
	}
}

// Each case gives the dollars of its rows.
func TestKindsOfRow(t *testing.T) {
	book, err := price.NewBook(nil, price.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	const (
		openAI     = "start_time,num_model_requests,model,service_tier,input_tokens\n1796083200,1,gpt-5.4,"
		openRouter = "generation_id,created_at,model_permaslug,variant,cost_total,byok_usage_inference,tokens_prompt,tokens_cached\ngen-1,2026-12-01,openai/gpt-5.4,"
		cursor     = "Date,Input (w/ Cache Write),Input (w/o Cache Write),Kind,Model,Cost\n2026-12-01,0,100000,"
		liteLLM    = "request_id,startTime,call_type,model,spend,prompt_tokens,completion_tokens,status\na,2026-12-01,acompletion,gpt-5.4,0,100000,0,"
		langfuse   = "traceId,startTime,type,level,model,id,parentObservationId,inputUsage\n"
		generation = "t,2026-12-01,GENERATION,DEFAULT,gpt-5.4,"
	)
	for content, want := range map[string]string{
		openAI + "flex-tier,100000":                            "0.125",
		openAI + "incentivized-tier,100000":                    "",
		openRouter + "free,,0,1000,0":                          "0",
		openRouter + "standard,,0.5,1000,0":                    "0.5",
		openRouter + "standard,0.03,0,100,4000":                "0.03",
		cursor + "Included,claude-4.6-opus-high-fast,Included": "3",
		cursor + "On-Demand,gpt-5-nano,<$0.01":                 "0.005",
		cursor + "Free,gpt-5.4,-":                              "0",
		liteLLM + "failure":                                    "",
		liteLLM + "success":                                    "0.25",
		langfuse + generation + "a,,100000\n" + generation + "b,a,60000\n" + generation + "c,a,40000":  "0.15 0.1",
		langfuse + generation + "a,,100000\n" + generation + "b,a,60000":                               "0.25 0.15",
		"date,model,input_tokens,output_tokens,images,cost_center\n2026-12-01,gpt-5.4,100000,0,2,4711": "0.25",
	} {
		var got []string
		r := read(t, content, Options{})
		for _, s := range r.Sightings {
			cost, _ := book.Price(s)
			got = append(got, cost.Decimal())
		}
		if got := strings.Join(got, " "); got != want || r.skipped != nil {
			t.Errorf("%s\ncosts %q and skips %q, want %q", content, got, r.skipped, want)
		}
	}
}

func TestWhatAColumnLooksLike(t *testing.T) {
	for want, names := range map[columnGuess]string{
		likeMoney:   "amount_paid generated_cost reasoning_cost",
		likeTokens:  "generated_tokens",
		likeNothing: "cost_center billing_code billing_id token_rate reasoning_tokens completion_tokens_details.accepted_prediction_tokens",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := guessColumn(name); got != want {
				t.Errorf("%s looks like %d, want %d", name, got, want)
			}
		}
	}
}

func TestBedrocksLogAsCloudWatchExportsIt(t *testing.T) {
	log := exampleFile(t, "bedrock.jsonl")
	var exported string
	for line := range strings.Lines(log) {
		exported += "2026-12-01T10:00:00.000Z " + line
	}
	if got, want := read(t, exported, Options{}).bill(), read(t, log, Options{}).bill(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCountingTokensOnBedrockIsFree(t *testing.T) {
	log := exampleFile(t, "bedrock.jsonl")
	counted := `{"schemaType":"ModelInvocationLog","timestamp":"2026-12-01T10:05:00Z","requestId":"counted","operation":"CountTokens",` +
		`"modelId":"anthropic.claude-sonnet-4-6","input":{"inputTokenCount":5000}}` + "\n"
	if got, want := read(t, log+counted, Options{}).bill(), read(t, log, Options{}).bill(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAFormatShowsAfterMuchText(t *testing.T) {
	log := exampleFile(t, "bedrock.jsonl")
	long := strings.Replace(log, "SECRET", strings.Repeat("x", 3*HeadBytes), 1)
	if got, want := read(t, long, Options{}).bill(), read(t, log, Options{}).bill(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFlagsOnAProvidersExport(t *testing.T) {
	var options Options
	for field, column := range map[string]string{"input_tokens": "usage_input_tokens_no_cache", "cache_write_tokens": "usage_input_tokens_cache_write_5m"} {
		if err := options.Mapping.Name(field, column); err != nil {
			t.Fatal(err)
		}
	}
	export := exampleFile(t, "anthropic-usage.csv")
	if got, want := read(t, export, options).bill(), read(t, export, Options{}).bill(); got != want {
		t.Errorf("the flags that 0.1.0 needed give\n%s\nwant\n%s", got, want)
	}
}

func TestAmountsAreNeverIgnored(t *testing.T) {
	_, err := tryRead("agent,model,answer_tokens,written_to_cache,charged\na,m,1,1,0.5\n", Options{})
	for _, want := range []string{"timestamp, cost_usd, input_tokens, output_tokens, cache_write_tokens", "--column cost_usd= ", "charged"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the refusal %q lacks %q", err, want)
		}
	}

	r := read(t, "date,model,input_tokens,output_tokens,total_tokens,max_tokens,tool_tokens,idle_tokens\n2026-01-02,m,1,1,2,99,5,0\n2026-01-02,m,1,1,2,99,0,0\n", Options{})
	if fmt.Sprint(r.table.Uncounted) != "[tool_tokens]" || r.Sightings[0].Service.Unknown == "" || r.Sightings[1].Service.Unknown != "" {
		t.Errorf("%q are uncounted, and the rows have %+v and %+v", r.table.Uncounted, r.Sightings[0].Service, r.Sightings[1].Service)
	}
	r = read(t, strings.Replace(exampleFile(t, "anthropic-usage.csv"), "web_search_count", "usage_video_tokens", 1), Options{})
	if fmt.Sprint(r.table.Uncounted) != "[usage_video_tokens]" || r.Sightings[0].Service.Unknown == "" {
		t.Errorf("a provider's new column gives %q and %+v", r.table.Uncounted, r.Sightings[0].Service)
	}
}

func TestJSONDocuments(t *testing.T) {
	const a, b = `{"date":"2026-01-02","cost":1,"note":"}]\\\"{["}`, `{"date":"2026-01-03","cost":2,"data":{"x":[1]}}`
	want := read(t, a+"\n"+b, Options{}).bill()
	for _, content := range []string{
		"[" + a + "," + b + "]",
		"\ufeff[\r\n" + a + ",\r\n" + b + "\r\n]\r\n",
		"[" + a + "]\n[" + b + "]",
		"```json\n[\n" + a + ",\n// the second\n" + b + "\n]\n```\n",
		"{\n" + `"meta":{"data":[1]},"data":[` + a + "\n]," + `"next":{"pages":[2]}}{"data":[` + b + "]}",
		`[{"data":[` + a + `]},{"data":[]},{"data":[` + b + `]}]`,
		strings.ReplaceAll(a+b, ",", ",\n  "),
	} {
		if got := read(t, content, Options{}).bill(); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", content, got, want)
		}
	}
	for _, broken := range []string{"[\n" + a + ",\n" + b, "[\n" + a + ",\n" + b[:20], "[\n" + a + ",\n7]"} {
		if _, err := tryRead(broken, Options{}); err == nil || !strings.Contains(err.Error(), "broken or cut short") {
			t.Errorf("%s gives %v", broken, err)
		}
	}
}

func TestThousandsInCountsBesidePointsInDollars(t *testing.T) {
	r := read(t, "date;input_tokens;output_tokens;cost\n2026-01-02;10.000;5.000;0.06\n2026-01-02;400;2128.000;0.5\n", Options{})
	if got := r.Sightings[0].Usage; got.Input != 10_000 || got.Output != 5 {
		t.Errorf("got %+v", got)
	}
}

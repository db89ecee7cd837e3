package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// bookThroughGateway makes each call in a run that is named after it.
func bookThroughGateway(t *testing.T, calls map[string]billedCall) *runningServer {
	t.Helper()
	var next atomic.Value
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, next.Load().(string))
	}))
	t.Cleanup(upstream.Close)
	h, config := newHome(t), ""
	for _, format := range []string{"anthropic", "openai", "bedrock", "gemini"} {
		config += fmt.Sprintf("[providers.%s]\nurl = %q\nkey_env = \"PROVIDER_KEY\"\n", format, upstream.URL)
	}
	h.write("gasto/gasto.toml", config)
	h.env = []string{"PROVIDER_KEY=" + providerKey}
	s, key := h.serve(), h.key("agent")
	for name, call := range calls {
		next.Store(call.answer)
		wantStatus(t, name, s.send(http.MethodPost, call.path, key, call.request, "Gasto-Run", name), http.StatusOK)
	}
	return s
}

func allBills() map[string]billedCall {
	all := anthropicBills()
	maps.Copy(all, openAIBills())
	maps.Copy(all, geminiBills())
	maps.Copy(all, bedrockBills())
	return all
}

func (h *home) unknownNames(args ...string) (names []string) {
	var prices struct{ Unknown []struct{ Name string } }
	h.json(&prices, append([]string{"prices"}, args...)...)
	for _, unknown := range prices.Unknown {
		names = append(names, unknown.Name)
	}
	return names
}

func TestCallsCostWhatProvidersBill(t *testing.T) {
	t.Parallel()
	calls := allBills()
	s := bookThroughGateway(t, calls)
	runs, unknown := s.by("run"), s.unknownNames()
	for name, call := range calls {
		got, booked := runs[name]
		if wantUSD(t, name, got.Cost, call.usd); !booked || got.UnpricedCalls > 0 || got.Estimated > 0 != call.estimated {
			t.Errorf("%s: got %+v, want it estimated: %t", name, got, call.estimated)
		}
		if call.unknown != "" && !slices.Contains(unknown, call.unknown) {
			t.Errorf("%s: %q is not among %q", name, call.unknown, unknown)
		}
	}
	if got := s.unknownNames("--where", "run=a new tier"); !slices.Equal(got, []string{"tier warp"}) {
		t.Errorf("one run has %q", got)
	}
	wantText(t, s.ok("prices"), "tier warp", "audio input 1 for a million tokens", "container 0.03 for one")
	s.ok("check")
}

func TestEveryCountSurvivesAnExportAndAPush(t *testing.T) {
	t.Parallel()
	s := bookThroughGateway(t, allBills())
	state := func(h *home) (report any, unknown []string) {
		h.ok("check")
		h.json(&report, "report", "--by", "model")
		return report, h.unknownNames()
	}
	wantReport, wantUnknown := state(s.home)
	text, _ := json.Marshal(wantReport)
	wantText(t, string(text), `"audio_input_tokens":9000`, `"file_searches":2`, `"cache_write_12h_tokens":24000`)

	copied, team := newHome(t), newHome(t).serve()
	copied.write("calls.csv", s.ok("export"))
	wantText(t, copied.read("calls.csv"), ",estimated_usd,price,gasto_detail\n")
	wantText(t, s.ok("export", "--json"), `"usage_detail":{"audio_input_tokens":9000`)
	copied.ok("import", "calls.csv")
	for name, h := range map[string]*home{"export": copied, "push": team.home} {
		if name == "push" {
			pusher := newHome(t)
			pusher.ok("import", copied.path("calls.csv"))
			pusher.joins(team.url, team.key("admin")).ok("push")
		}
		if report, unknown := state(h); !reflect.DeepEqual(report, wantReport) || !slices.Equal(unknown, wantUnknown) {
			t.Errorf("after the %s: %v and %q\nwant %v and %q", name, report, unknown, wantReport, wantUnknown)
		}
	}
}

func TestUsersSetTheRatesOfModalitiesAndTools(t *testing.T) {
	t.Parallel()
	s := bookThroughGateway(t, map[string]billedCall{"audio": geminiBills()["audio"], "containers": openAIBills()["containers"]})
	s.stop()
	s.ok("prices", "set", "gemini-2.5-flash", "--audio-input", "2")
	s.ok("prices", "set", "gpt-5.5", "--container", "0.12")
	wantText(t, s.read("gasto/gasto.toml"), "audio_input = 2")
	total := s.total()
	if wantUSD(t, "the total", total.Cost, 0.0003+0.018+0.0025+0.08+0.24); total.Estimated != 0 {
		t.Errorf("$%g is still estimated", total.Estimated)
	}
	s.ok("check")
}

// answerLine adds one line of a call's answer, from the members of its message.
func (tr *transcript) answerLine(model, members string) *transcript {
	message := json.RawMessage(fmt.Sprintf(`{"id":"msg_1","role":"assistant","model":%q,%s}`, model, members))
	return tr.line(map[string]any{"type": "assistant", "requestId": "req_1", "message": message})
}

func TestAFallbackThatOneSourceTellsInPartIsALowerBound(t *testing.T) {
	t.Parallel()
	attribute := func(key, value string) string { return `{"key":"` + key + `","value":{"stringValue":"` + value + `"}}` }
	event := fmt.Sprintf(`{"resourceLogs":[{"resource":{"attributes":[%s]},"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","attributes":[%s]}]}]}]}`,
		attribute("service.name", "claude-code"), morning.UnixNano(), strings.Join([]string{
			attribute("event.name", "api_refusal"), attribute("session.id", "s"), attribute("model", declining),
			attribute("request_id", "req_1"), attribute("category", "bio"), attribute("server_fallback_hop", "true"),
		}, ","))
	served := func() *transcript {
		return newTranscript("s", morning).answerLine(fallback, `"content":[],"stop_reason":"end_turn",`+fellBack(attempt("message", declining, 0)))
	}
	notice := map[string]any{"type": "system", "subtype": "model_refusal_fallback", "requestId": "req_1", "apiRefusalCategory": "cyber"}
	for name, c := range map[string]struct {
		log         *transcript
		telemetry   bool
		usd         float64
		lowerBounds int
	}{
		"the log alone":      {served(), false, 0.525, 1},
		"the log's notice":   {served().line(notice), false, 0.525, 0},
		"telemetry alone":    {nil, true, 0, 1},
		"both, which is all": {served(), true, 1.525, 0},
	} {
		h := newHome(t)
		if c.log != nil {
			h.save(c.log)
		}
		if c.telemetry {
			h.write("events.jsonl", event+"\n")
			h.ok("import", "events.jsonl")
		}
		var report struct {
			Total struct {
				Cost        float64 `json:"cost_usd"`
				LowerBounds int     `json:"lower_bound_calls"`
			}
		}
		h.json(&report, "report")
		if wantUSD(t, name, report.Total.Cost, c.usd); report.Total.LowerBounds != c.lowerBounds {
			t.Errorf("%s: %d calls are lower bounds", name, report.Total.LowerBounds)
		}
	}
}

func TestRefusalsInLogs(t *testing.T) {
	t.Parallel()
	const early = `"usage":{"input_tokens":100000,"cache_read_input_tokens":0,"output_tokens":1}`
	served := func(declinedOutput int) string {
		return `"content":[],"stop_reason":"end_turn",` + fellBack(attempt("message", declining, declinedOutput))
	}
	hopped := func(category string) string { return `"content":[` + hop(declining, fallback, category) + `],` + early }
	notice := map[string]any{"type": "system", "subtype": "model_refusal_fallback", "requestId": "req_1", "apiRefusalCategory": "bio"}
	unanswered := func(category string) map[string]any {
		return map[string]any{"type": "system", "subtype": "model_refusal_no_fallback", "requestId": "req_2", "originalModel": declining, "apiRefusalCategory": category}
	}
	counted := func(output int) map[string]any {
		usage := map[string]any{declining: map[string]any{"inputTokens": 100_000, "outputTokens": output}}
		return map[string]any{"type": "cost-state", "startTime": morning.UnixMilli(), "modelUsage": usage}
	}
	begin := func() *transcript { return newTranscript("s", morning) }
	for name, c := range map[string]struct {
		log                 *transcript
		declining, fallback float64
	}{
		"declined after output":         {begin().answerLine(declining, `"content":[],`+early).answerLine(declining, served(2000)).answerLine(declining, served(2000)), 1.1, 0.525},
		"declined for free":             {begin().answerLine(fallback, hopped(`"cyber"`)).answerLine(fallback, served(0)), 0, 0.525},
		"the hop on a line apart":       {begin().answerLine(declining, hopped(`"bio"`)).answerLine(fallback, served(0)), 1, 0.525},
		"the reason in a notice":        {begin().answerLine(fallback, served(0)).line(notice), 1, 0.525},
		"a free refusal":                {begin().answerLine(declining, refusal(`"cyber"`, 0)), 0, 0},
		"a billed refusal":              {begin().answerLine(declining, refusal(`"bio"`, 0)), 1, 0},
		"a free refusal in the total":   {begin().line(unanswered("cyber")).line(counted(0)), 0, 0},
		"a billed refusal in the total": {begin().line(unanswered("bio")).line(counted(0)), 1, 0},
		"a refusal among other calls":   {begin().line(unanswered("cyber")).line(counted(1000)), 1.05, 0},
		"a notice before its call":      {begin().line(notice).answerLine(fallback, served(2000)), 1.1, 0.525},
		"before any was billed":         {begin().at(time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC)).answerLine(declining, refusal(`"bio"`, 0)), 0, 0},
	} {
		whole, growing := newHome(t).save(c.log), newHome(t)
		for i := range c.log.lines {
			growing.write(c.log.file(), strings.Join(c.log.lines[:i+1], ""))
			growing.total()
		}
		for _, h := range []*home{whole, growing} {
			models := h.by("model")
			wantUSD(t, name+", "+declining, models[declining].Cost, c.declining)
			wantUSD(t, name+", "+fallback, models[fallback].Cost, c.fallback)
		}
	}
}

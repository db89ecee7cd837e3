package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// A unit call costs unitUSD, like the calls of a transcript and of requestEvent.
var unitCall = scripted.Script{Usage: spend.Usage{Input: 10_000, Output: 1000}, Text: "ok"}

const (
	unitRequest = `{"model":"claude-sonnet-4-6","max_tokens":1000,"messages":[{"role":"user","content":"hi"}]}`
	oneTrace    = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "00-" + oneTrace + "-00f067aa0ba902b7-01"
)

// unitSpan is an export of one span of a unit call. More attributes are given as alternating names and values.
func unitSpan(trace string, id int, at time.Time, more ...string) string {
	pairs := append([]string{
		"gen_ai.operation.name", "chat", "gen_ai.request.model", "claude-sonnet-4-6",
		"gen_ai.usage.input_tokens", "10000", "gen_ai.usage.output_tokens", "1000",
	}, more...)
	var attributes []string
	for i := 0; i < len(pairs); i += 2 {
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pairs[i], pairs[i+1]))
	}
	return fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},
		"scopeSpans":[{"spans":[{"traceId":%q,"spanId":"%016x","name":"chat","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[%s]}]}]}]}`,
		trace, id, at.Add(-time.Millisecond).UnixNano(), at.UnixNano(), strings.Join(attributes, ","))
}

func (s *runningServer) accepts(path, key, body string) {
	s.t.Helper()
	wantStatus(s.t, path, s.send(http.MethodPost, path, key, body), http.StatusOK)
}

// reportCall reports a unit call in a run, with more members of its JSON.
func (s *runningServer) reportCall(key, run, id, members string) {
	s.t.Helper()
	s.accepts("/api/v1/runs", key, fmt.Sprintf(`{"id":%q}`, run))
	s.accepts("/api/v1/runs/"+run+"/calls", key,
		fmt.Sprintf(`{"id":%q,"model":"claude-sonnet-4-6","input_tokens":10000,"output_tokens":1000%s}`, id, members))
}

func (g *gatewayServer) lastResponseID() string {
	calls := g.provider.Calls()
	return calls[len(calls)-1].ResponseID
}

func TestPayersWithEqualCallsEachPayForTheirOwn(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(unitCall), "")
	g.agent = g.key("agent", "--label", "user=ana")
	ben, cem := g.key("agent", "--label", "user=ben"), g.key("agent", "--label", "user=cem")
	table := "call_id,timestamp,user,model,input_tokens,output_tokens\n"
	for i := range 5 {
		wantStatus(t, "her call", g.message(unitRequest), http.StatusOK)
		g.reportCall(ben, "his", fmt.Sprint("call-", i), "")
		g.accepts("/v1/traces", cem, unitSpan(oneTrace, i+1, time.Now()))
		table += fmt.Sprintf("row-%d,%s,dan,claude-sonnet-4-6,10000,1000\n", i, time.Now().UTC().Format(time.RFC3339))
	}
	g.write("calls.csv", table)
	g.ok("import", "calls.csv")
	g.wantUnits(map[string]float64{"ana": 5, "ben": 5, "cem": 5, "dan": 5})

	g.reportCall(ben, "his", "claim", fmt.Sprintf(`,"response_id":%q,"cost_usd":%g`, g.lastResponseID(), 100*unitUSD))
	g.wantUnits(map[string]float64{"ana": 5, "ben": 105, "cem": 5, "dan": 5})
}

func TestAnAgentCannotReportItsWayOutOfItsBudget(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(unitCall), "")
	g.ok("budgets", "set", "all", "--limit", "0.13", "--per", "day")
	passed := 0
	for ; passed < 10 && g.message(unitRequest).status == http.StatusOK; passed++ {
		g.reportCall(g.agent, "r", fmt.Sprint("call-", passed), fmt.Sprintf(`,"response_id":%q,"cost_usd":0,"service_tier":"batch"`, g.lastResponseID()))
		g.total()
	}
	total := g.total()
	if wantUSD(t, "the bill", total.Cost, 3*unitUSD); passed != 3 || total.Calls != 3 {
		t.Errorf("%d calls passed and %d are counted, want 3", passed, total.Calls)
	}
}

func TestASpanFromTheFutureIsRejected(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	a := s.send(http.MethodPost, "/v1/traces", s.key("agent"), unitSpan(oneTrace, 1, time.Now().AddDate(200, 0, 0)))
	wantText(t, a.body, "rejectedSpans", "future")
	wantUSD(t, "the bill", s.total().Cost, 0)
}

func TestOneSessionHasOnePayerInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"glt", "gtl", "lgt", "ltg", "tgl", "tlg"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			g, start := newGateway(t, always(unitCall), ""), time.Now()
			g.ok("budgets", "set", "team", "--limit", "0.18", "--per", "month", "--where", "team=pay")
			call := func(agent string) int {
				return g.message(unitRequest, "X-Claude-Code-Session-Id", "s", "X-Claude-Code-Agent-Id", agent).status
			}
			for _, source := range order {
				switch source {
				case 'g':
					if call("") != http.StatusOK || call("helper") != http.StatusOK {
						t.Fatal("a call was refused")
					}
				case 'l':
					g.save(newTranscript("s", start).prompt("go").call("logged")).ok("report")
				case 't':
					const team = `"resource":{"attributes":[{"key":"team","value":{"stringValue":"pay"}}]},"scopeLogs"`
					g.export(g.key("agent"), strings.Replace(requestEvent("s", "told", anasEmail, start), `"scopeLogs"`, team, 1))
				}
			}
			g.wantUnits(map[string]float64{anasEmail: 4})
			wantUSD(t, "the team's cost", g.by("team")["pay"].Cost, 4*unitUSD)
			for _, agent := range []string{"", "helper", "newcomer"} {
				if status := call(agent); status != http.StatusPaymentRequired {
					t.Errorf("a call of agent %q past the team's budget got %d", agent, status)
				}
			}
		})
	}
}

func TestAKeysUserReplacesALoginName(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(unitCall), "")
	g.save(newTranscript("s", time.Now()).prompt("go").call("logged")).ok("report")
	g.agent = g.key("agent", "--label", "user=ana")
	wantStatus(t, "her call", g.message(unitRequest, "X-Claude-Code-Session-Id", "s"), http.StatusOK)
	g.wantUnits(map[string]float64{"ana": 2})
}

func TestSpansTakeNothingFromANamedRun(t *testing.T) {
	t.Parallel()
	asksAgain := unitCall
	asksAgain.Uses = []scripted.Use{{Name: "sh", Arguments: `{"command":"make"}`}}
	g := newGateway(t, always(asksAgain), "")
	g.ok("limits", "set", "--max-loop", "40")
	chat := conversations[0]
	chat.around = strings.Replace(chat.around, "claude-opus-5", "claude-sonnet-4-6", 1)
	var exports []string
	history := chat.person
	for i := range 10 {
		wantStatus(t, "a step", g.message(fmt.Sprintf(chat.around, history), "Gasto-Run", "named"), http.StatusOK)
		history += "," + strings.ReplaceAll(chat.steps(1, "make", 1), "use0", fmt.Sprintf("use_%d_0", i+1))
		exports = append(exports, unitSpan(oneTrace, i+1, time.Now(), "gen_ai.response.id", g.lastResponseID(), "gen_ai.response.model", "claude-haiku-4-5"))
	}
	views := func() string { return g.ok("why", "named") + g.ok("runs") + g.ok("runs", "named") }
	before := views()
	wantText(t, before, "loop")
	for _, export := range exports {
		g.accepts("/v1/traces", g.agent, export)
	}
	wantSame(t, "the run", views(), before)
	wantUSD(t, "the run's cost", g.by("run")["named"].Cost, 10*unitUSD)
	g.ok("check")
}

func TestCallsBesideAConversationAreNoCompaction(t *testing.T) {
	t.Parallel()
	s, start := newHome(t).serve(), time.Now().Add(-time.Minute)
	key := s.key("agent")
	report := func(run string, calls ...string) string {
		s.accepts("/api/v1/runs", key, fmt.Sprintf(`{"id":%q}`, run))
		for i, call := range calls {
			var model string
			var input, read, output int
			_, err := fmt.Sscan(call, &model, &input, &read, &output)
			must(t, err)
			s.accepts("/api/v1/runs/"+run+"/calls", key, fmt.Sprintf(`{"id":"%d","model":%q,"input_tokens":%d,"cache_read_tokens":%d,"output_tokens":%d,"at":%q}`,
				i, model, input, read, output, start.Add(time.Duration(i)*time.Second).Format(time.RFC3339)))
		}
		return s.ok("why", run, "--json")
	}
	const first, second, third = "gpt-4.1 30000 0 200", "gpt-4.1 1000 30000 200", "gpt-4.1 1000 31000 200"
	for run, calls := range map[string][]string{
		"embedding":      {first, second, "text-embedding-3-small 5000 0 0", third},
		"short-request":  {first, second, "gpt-4.1 800 0 20", third},
		"long-request":   {first, second, "gpt-4.1 90000 0 20", third},
		"another-agent":  {first, second, "claude-sonnet-4-5 6000 0 100", "claude-sonnet-4-5 29000 6000 100", third},
		"a-last-request": {first, second, third, "gpt-4.1 800 0 20"},
	} {
		if why := report(run, calls...); strings.Contains(why, `"compaction"`) || strings.Contains(why, `"cache-`) {
			t.Errorf("%s:\n%s", run, why)
		}
	}
	wantText(t, report("summary", first, second, third, "gpt-4.1 4000 0 200", "gpt-4.1 500 4000 200"), `"compaction"`)
}

func TestATraceparentGroupsCallsWithTheirSpans(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(unitCall), "")
	for range 3 {
		wantStatus(t, "a call", g.message(unitRequest, "Traceparent", traceparent), http.StatusOK)
	}
	wantUSD(t, "the trace's cost", g.by("run")[oneTrace].Cost, 3*unitUSD)

	// One span is of a call that passed the gateway, and one of a call that did not.
	collector := g.key("agent")
	g.accepts("/v1/traces", collector, unitSpan(oneTrace, 1, time.Now()))
	g.accepts("/v1/traces", collector, unitSpan(oneTrace, 2, time.Now(), "gen_ai.response.id", "msg_elsewhere"))
	var list struct{ Runs []struct{ ID string } }
	if g.json(&list, "runs"); len(list.Runs) != 1 {
		t.Errorf("the runs are %+v, want one", list.Runs)
	}
	wantUSD(t, "the trace's cost with its spans", g.by("run")[oneTrace].Cost, 4*unitUSD)
	g.ok("check")
}

func TestATableOrAReportCorrectsWhatACrashLeft(t *testing.T) {
	t.Parallel()
	for source, tell := range map[string]func(*gatewayServer){
		"a report": func(g *gatewayServer) { g.reportCall(g.key("admin"), "r", "call", `,"response_id":"msg_1"`) },
		"a span": func(g *gatewayServer) {
			g.accepts("/v1/traces", g.key("admin"), unitSpan(oneTrace, 1, time.Now(),
				"gen_ai.usage.cache_read.input_tokens", "0", "gen_ai.usage.cache_creation.input_tokens", "0"))
		},
		"a table": func(g *gatewayServer) {
			g.write("calls.csv", "call_id,timestamp,model,input_tokens,output_tokens\n"+
				"row,"+time.Now().UTC().Format(time.RFC3339)+",claude-sonnet-4-6,10000,1000\n")
			g.ok("import", "calls.csv")
		},
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			never := unitCall
			never.Gate = make(chan struct{})
			g := newGateway(t, always(never), "")
			g.ok("budgets", "set", "all", "--limit", "1", "--per", "month", "--strict")
			g.abandon(messagesPath, strings.Replace(unitRequest, "1000", "30000", 1))
			g.kill()
			g.runningServer = g.serve()
			if budget := g.onlyBudget(); budget.Unconfirmed == 0 {
				t.Errorf("after the crash: %+v", budget)
			}
			tell(g)
			wantUSD(t, "the bill", g.total().Cost, unitUSD)
			wantUSD(t, "what is left", g.onlyBudget().Left, 1-unitUSD)
			g.ok("check")
		})
	}
}

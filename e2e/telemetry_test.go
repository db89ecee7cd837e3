package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recording is what a real client exported in a run, beside the logs of that run.
type recording struct {
	bodies []string
	home   string

	PromptTokens struct{ Telemetry, Both int64 } `json:"prompt_tokens"`
	ClientCost   float64                         `json:"client_cost_usd"`
}

// readLines returns the lines of a compressed file.
func readLines(t *testing.T, path string) []string {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	lines, err := io.ReadAll(unzipped)
	must(t, err)
	return slices.Collect(strings.Lines(string(lines)))
}

func loadRecording(t *testing.T, name string) (e recording) {
	t.Helper()
	dir := filepath.Join("testdata", "telemetry", name)
	e.bodies = readLines(t, filepath.Join(dir, "otlp.jsonl.gz"))

	if _, err := os.Stat(filepath.Join(dir, "home")); err != nil {
		dir = filepath.Join("testdata", "captures", name)
	}
	home, err := filepath.Abs(filepath.Join(dir, "home"))
	must(t, err)
	e.home = home
	expected, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	must(t, err)
	must(t, json.Unmarshal(expected, &e))
	return e
}

// deliver sends requests in JSON, each to the path of its signal.
func (s *runningServer) deliver(bodies ...string) {
	s.t.Helper()
	for _, body := range bodies {
		path := "/v1/logs"
		if strings.HasPrefix(body, `{"resourceSpans"`) {
			path = "/v1/traces"
		} else if strings.HasPrefix(body, `{"resourceMetrics"`) {
			path = "/v1/metrics"
		}
		wantStatus(s.t, path, s.send(http.MethodPost, path, s.admin, body), http.StatusOK)
	}
}

// inBothOrders runs a test twice on a run's logs and telemetry: with the logs first, and with the telemetry first.
func inBothOrders(t *testing.T, name string, test func(t *testing.T, s *runningServer, e recording)) {
	e := loadRecording(t, name)
	t.Run(name+" with logs first", func(t *testing.T) {
		t.Parallel()
		s := newHome(t).serve()
		s.ok("import", e.home)
		s.deliver(e.bodies...)
		test(t, s, e)
	})
	t.Run(name+" with telemetry first and backward", func(t *testing.T) {
		t.Parallel()
		s := newHome(t).serve()
		for _, body := range slices.Backward(e.bodies) {
			s.deliver(body)
		}
		e.wantTotal(t, s.total(), e.PromptTokens.Telemetry)
		s.ok("import", e.home)
		test(t, s, e)
	})
}

func (e recording) wantTotal(t *testing.T, total sum, promptTokens int64) {
	t.Helper()
	if total.promptTokens() != promptTokens || total.HiddenKnownRuns != total.Runs {
		t.Errorf("got %+v, want %d prompt tokens and every run's hidden spend known", total, promptTokens)
	}
	if e.ClientCost > 0 {
		wantUSD(t, "the cost", total.Cost, e.ClientCost)
	}
}

func TestLogsAndTelemetryMakeOneBill(t *testing.T) {
	cases, err := os.ReadDir("testdata/telemetry")
	must(t, err)
	for _, c := range cases {
		inBothOrders(t, c.Name(), func(t *testing.T, s *runningServer, e recording) {
			e.wantTotal(t, s.total(), e.PromptTokens.Both)
			const everyWay = "run,purpose,source,agent,state"
			once := s.ok("report", "--by", everyWay, "--json")
			s.deliver(e.bodies...)
			if twice := s.ok("report", "--by", everyWay, "--json"); twice != once {
				t.Errorf("sending it all again changed\n%s\nto\n%s", once, twice)
			}
			if remainder := s.by("purpose")["unknown"]; remainder.Cost != 0 {
				t.Errorf("$%f is left unexplained", remainder.Cost)
			}
			s.ok("check")
			for _, said := range []string{"lorem ipsum", "[[s:", "cart.go", "/usr/bin/node"} {
				if strings.Contains(s.stored()+s.log.String(), said) {
					t.Errorf("the database or the log holds %q", said)
				}
			}
		})
	}
}

func TestTelemetryNamesWhatLogsMissAndLogsWhatItMasks(t *testing.T) {
	type calls = map[string]int64
	for name, dimensions := range map[string]map[string]calls{
		"claude-background": {
			"purpose": {"main": 5, "subagent": 14, "agent_summary": 3, "side_question": 1, "generate_session_title": 1},
			"source":  {"logs+telemetry": 19, "telemetry": 5},
			"agent":   {"claude-code": 7, "general-purpose": 17},
		},
		"claude-attribution": {
			"agent":   {"claude-code": 8, "shopkit:packer": 2},
			"skill":   {"": 2, "tidy": 3, "shopkit:ship": 5},
			"project": {"shop": 10},
		},
		"codex-compact": {
			"purpose":  {"main": 5, "subagent": 12, "compact": 1, "thread_title": 1},
			"provider": {"mock": 18, "openai": 1},
		},
		"gemini-subagent": {
			"purpose": {"main": 2, "subagent": 2, "utility_router": 2},
			"trigger": {"automation": 3, "delegation": 3},
		},
	} {
		inBothOrders(t, name, func(t *testing.T, s *runningServer, _ recording) {
			for dimension, want := range dimensions {
				wantCalls(t, s.by(dimension), want)
			}
		})
	}
}

func TestTheRemainderShrinksAsItsCallsArrive(t *testing.T) {
	e, s := loadRecording(t, "claude-background"), newHome(t).serve()
	s.ok("import", e.home)
	remainders := []float64{s.by("purpose")["unknown"].Cost}
	hidden := remainders[0]
	for _, body := range e.bodies {
		s.deliver(body)
		total := s.total()
		wantUSD(t, "the cost", total.Cost, e.ClientCost)
		wantUSD(t, "the hidden spend", *total.Hidden, hidden)
		remainders = slices.Compact(append(remainders, s.by("purpose")["unknown"].Cost))
	}
	if slices.Reverse(remainders); len(remainders) != 6 || remainders[0] != 0 || !slices.IsSorted(remainders) {
		t.Errorf("the remainder went, latest first, %v; want it to fall to nothing in five steps", remainders)
	}
}

func (h *home) outlines() (outlines []string) {
	var list struct{ Runs []listedRun }
	h.json(&list, "runs")
	for _, run := range list.Runs {
		outlines = append(outlines, run.outline())
	}
	slices.Sort(outlines)
	return outlines
}

func TestTelemetryAloneDrawsTheTree(t *testing.T) {
	for name, want := range map[string][]string{
		"claude-subagent": {"0 automation claude-code:", "1 delegation custom:", "1 delegation general-purpose:", "2 delegation Explore:"},
		"codex-subagent":  {"0 automation codex:", "1 delegation subagent:", "2 delegation subagent:"},
		"gemini-subagent": {"0 automation gemini-cli:", "1 delegation generalist:"},
	} {
		s := newHome(t).serve()
		if s.deliver(loadRecording(t, name).bodies...); !slices.Equal(s.outlines(), want) {
			t.Errorf("%s: got %q, want %q", name, s.outlines(), want)
		}
	}
}

// genAISpan is a span of ten seconds in one trace. Its attributes are alternating keys and values.
func genAISpan(id, parent int, attributes ...string) string {
	var list []string
	for pair := range slices.Chunk(attributes, 2) {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pair[0], pair[1]))
	}
	start := morning.UnixNano()
	return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","parentSpanId":"%016x","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[%s]}`,
		1, id, parent, start, start+10e9, strings.Join(list, ","))
}

func genAIRequest(spans ...string) string {
	return `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"tutor"}},` +
		`{"key":"cost_centre","value":{"stringValue":"labs"}}]},"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func TestOnlyTheInnermostSpansCount(t *testing.T) {
	chat := func(input string) []string {
		return []string{"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4o", "gen_ai.usage.input_tokens", input}
	}
	agent := func(name string) []string {
		return []string{"gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", name, "gen_ai.request.model", "gpt-4o", "gen_ai.usage.input_tokens", "3000"}
	}
	spans := []string{
		genAISpan(1, 0, agent("planner")...),
		genAISpan(2, 1, chat("2000")...), // a framework's sum of the next two
		genAISpan(3, 2, chat("1000")...),
		genAISpan(4, 2, chat("1000")...),
		genAISpan(5, 1, "gen_ai.operation.name", "execute_tool"),
		genAISpan(6, 5, agent("marker")...),
		genAISpan(7, 6, chat("1000")...),
	}
	for name, order := range map[string][][]int{
		"together":       {{0, 1, 2, 3, 4, 5, 6}},
		"parents first":  {{0}, {1}, {2}, {3}, {4, 5, 6}},
		"children first": {{6, 5, 4}, {3}, {2}, {1}, {0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newHome(t).serve()
			for _, batch := range order {
				var sent []string
				for _, i := range batch {
					sent = append(sent, spans[i])
				}
				s.deliver(genAIRequest(sent...))
			}
			s.deliver(genAIRequest(spans...))

			wantUSD(t, "the cost", s.total().Cost, 3000*2.5e-6)
			wantCalls(t, s.by("cost_centre"), map[string]int64{"labs": 3})
			wantCalls(t, s.by("agent"), map[string]int64{"planner": 2, "marker": 1})
			if want := []string{"0  planner:", "1 delegation marker:"}; !slices.Equal(s.outlines(), want) {
				t.Errorf("got the runs %q, want %q", s.outlines(), want)
			}
			s.ok("check")
		})
	}
}

func TestNestedSpansThatAreSentOneByOne(t *testing.T) {
	t.Parallel()
	chat := []string{"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4o", "gen_ai.usage.input_tokens", "1000"}
	s, file := newHome(t).serve(), ""
	for _, span := range []string{genAISpan(3, 2, chat...), genAISpan(2, 1, "retries", "0"), genAISpan(1, 0, chat...)} {
		s.deliver(genAIRequest(span))
		file += strings.Join(strings.Fields(genAIRequest(span)), " ") + "\n"
	}
	wantUSD(t, "the cost by OTLP", s.total().Cost, 1000*2.5e-6)
	h := newHome(t)
	h.importText("spans.json", file)
	wantUSD(t, "the cost from a file", h.total().Cost, 1000*2.5e-6)
}

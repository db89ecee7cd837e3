package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// exported is a call as Claude Code's telemetry reports it.
type exported struct {
	at               time.Time
	session, purpose string
	usd              float64
	// more has further attributes, as alternating names and values.
	more []string
}

var exportedCalls atomic.Int64

// telemetry returns OTLP JSON with some calls, from a version of Claude Code.
func telemetry(version string, calls ...exported) string {
	attributes := func(pairs ...string) (list []any) {
		for i := 0; i < len(pairs); i += 2 {
			list = append(list, map[string]any{"key": pairs[i], "value": map[string]string{"stringValue": pairs[i+1]}})
		}
		return list
	}
	var records []any
	for _, c := range calls {
		pairs := []string{
			"event.name", "api_request", "session.id", c.session, "query_source", c.purpose, "model", "claude-sonnet-4-6",
			"input_tokens", "10", "output_tokens", fmt.Sprint(int(c.usd / 15e-6)),
		}
		if !slices.Contains(c.more, "request_id") {
			pairs = append(pairs, "request_id", fmt.Sprint("req_made_up_", exportedCalls.Add(1)))
		}
		records = append(records, map[string]any{"timeUnixNano": fmt.Sprint(c.at.UnixNano()), "attributes": attributes(append(pairs, c.more...)...)})
	}
	body, err := json.Marshal(map[string]any{"resourceLogs": []any{map[string]any{
		"resource":  map[string]any{"attributes": attributes("service.name", "claude-code", "service.version", version)},
		"scopeLogs": []any{map[string]any{"logRecords": records}},
	}}})
	if err != nil {
		panic(err)
	}
	return string(body) + "\n"
}

const (
	newClaude = "2.1.358"
	mainTurn  = "repl_main_thread"
)

// firstMonday is the start of the generated teams' weeks, which are all in the past.
var firstMonday = time.Date(2026, 9, 7, 9, 0, 0, 0, time.UTC)

// teamWeek returns a week of five people's calls, of which about a percentage
// of the cost is agent summaries.
func teamWeek(week int, percent, dollarsADay float64) string {
	random := rand.New(rand.NewPCG(uint64(week), 7))
	var calls []exported
	for day := range 5 {
		for person := range 5 {
			at := firstMonday.AddDate(0, 0, 7*week+day).Add(time.Duration(person) * time.Hour)
			session, bill := fmt.Sprintf("s-%d-%d-%d", week, day, person), dollarsADay/5*(0.5+random.Float64())
			side := bill * percent / 100 * (0.6 + 0.8*random.Float64())
			calls = append(calls, exported{at, session, mainTurn, bill - side, nil}, exported{at.Add(time.Minute), session, "agent_summary", side, nil})
		}
	}
	return telemetry(newClaude, calls...)
}

type alert struct {
	ID, Key, Kind, Summary, Cure string
	Workspace                    string
	USD                          float64
}

func (h *home) alerts(args ...string) []alert {
	h.t.Helper()
	var list struct{ Alerts []alert }
	h.json(&list, append([]string{"alerts"}, args...)...)
	return list.Alerts
}

func (s *runningServer) alertsOf(key string) []alert {
	s.t.Helper()
	var list struct{ Alerts []alert }
	s.get(&list, "/api/v1/alerts", key)
	return list.Alerts
}

func (h *home) importText(name, content string) {
	h.t.Helper()
	h.write(name, content)
	h.ok("import", name)
}

func wantKinds(t testing.TB, when string, alerts []alert, kinds ...string) {
	t.Helper()
	if !slices.EqualFunc(alerts, kinds, func(a alert, kind string) bool { return a.Kind == kind }) {
		t.Fatalf("%s: the alerts are %+v, want of the kinds %v", when, alerts, kinds)
	}
}

var climbingWeeks = []float64{3.5, 5, 7.3, 11.8, 16}

func TestATeamIsWarnedOfRisingSpend(t *testing.T) {
	t.Parallel()
	feeds := map[string]func(*home) func(week string) []alert{
		"by import": func(h *home) func(string) []alert {
			return func(week string) []alert {
				h.importText(fmt.Sprint(exportedCalls.Load(), ".json"), week)
				return h.alerts()
			}
		},
		"by OTLP": func(h *home) func(string) []alert {
			s := h.serve()
			return func(week string) []alert {
				s.export(s.admin, week)
				return s.alertsOf(s.admin)
			}
		},
	}
	for name, start := range feeds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			feed := start(h)
			for week, percent := range climbingWeeks {
				if alerts := feed(teamWeek(week, percent, 100)); percent < 7 {
					wantKinds(t, fmt.Sprint("at ", percent), alerts)
				} else {
					wantKinds(t, fmt.Sprint("at ", percent), alerts, "climbing")
				}
			}
			shown := h.ok("alerts")
			if wantText(t, shown, "agent_summary", "`gasto fix side-calls`"); strings.Contains(shown, "already climbing") {
				t.Errorf("the climb is told twice:\n%s", shown)
			}

			feed = start(newHome(t))
			for week, percent := range []float64{5, 4.1, 5.9, 4.6, 6.2, 3.9, 5.4, 6.4, 4.4, 5.1} {
				wantKinds(t, "steady", feed(teamWeek(week, percent, 100)))
			}
			feed = start(newHome(t))
			for week, percent := range climbingWeeks {
				wantKinds(t, "with trivial sums", feed(teamWeek(week, percent, 1)))
			}
		})
	}
}

func TestHistoryFiresNothing(t *testing.T) {
	t.Parallel()
	climb := func(firstWeek int) (weeks string) {
		for week, percent := range climbingWeeks {
			weeks += teamWeek(firstWeek+week, percent, 100)
		}
		return weeks
	}
	h := newHome(t)
	h.importText("first.json", climb(0))
	wantKinds(t, "after the first import", h.alerts())
	wantText(t, h.ok("alerts"), "already climbing", "agent_summary", "`gasto fix side-calls`")
	s := h.serve()
	wantText(t, s.send(http.MethodGet, "/api/v1/alerts", s.admin, "").body, `"alerts":[]`, "agent_summary calls is climbing")
	s.stop()
	h.importText("old.json", climb(-5)+telemetry(newClaude, exported{firstMonday.AddDate(0, 0, 30), "old", "unheard_of", 900, nil}))
	wantKinds(t, "after an import of old history", h.alerts())
	h.importText("next.json", telemetry(newClaude, exported{firstMonday.AddDate(0, 0, 33), "next", mainTurn, 1, nil}))
	wantKinds(t, "after one more call", h.alerts())
}

func TestASpikeInTheLogsShowsUntilItIsDismissed(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	work := func(day, calls int) {
		tr := newTranscript(fmt.Sprint("day", day), morning.AddDate(0, 0, day))
		for call := range calls {
			tr.call(fmt.Sprint(day, "_", call))
		}
		h.save(tr)
	}
	for day := range 7 {
		work(day, 40+day)
	}
	h.ok("report")
	work(7, 600)
	wantText(t, h.ok(), "1 alert", "Spend reached $27.00 on 8 Dec")
	alerts := h.alerts()
	wantKinds(t, "after the spike", alerts, "spike")
	wantUSD(t, "the spike", alerts[0].USD, 600*unitUSD)

	wantText(t, h.run("alerts", "dismiss", alerts[0].ID, "nonsense").stderr, `no alert has the id "nonsense"`)
	wantKinds(t, "after a slip", h.alerts(), "spike")
	h.ok("alerts", "dismiss", alerts[0].ID)
	work(7, 700)
	wantKinds(t, "once dismissed", h.alerts())
	wantKinds(t, "with the dismissed", h.alerts("--all"), "spike")
}

func TestAnEarlyWarningFiresOnlyIfItIsNews(t *testing.T) {
	t.Parallel()
	runs := func(day, count int, usd float64) string {
		table := "id,run_id,timestamp,agent,model,input_tokens,output_tokens,cost_usd\n"
		for i := range count {
			at := morning.AddDate(0, 0, day).Add(time.Duration(i) * time.Minute).Format(time.RFC3339)
			table += fmt.Sprintf("c%d-%d,r%[1]d-%[2]d,%s,triage,claude-sonnet-4-6,1000,100,%g\n", day, i, at, usd)
		}
		return table
	}
	h := newHome(t)
	h.write("first/usual.csv", runs(0, 200, 0.02))
	h.write("first/outlier.csv", runs(1, 1, 3))
	h.ok("import", "first")
	h.importText("trivial.csv", runs(2, 1, 0.9))
	wantKinds(t, "after an old outlier and a trivial one", h.alerts())
	h.importText("dear.csv", runs(3, 1, 4))
	alerts := h.alerts()
	wantKinds(t, "after a dear outlier", alerts, "cost-outlier")
	wantText(t, alerts[0].Cure, "`gasto why r3-0`")
}

func TestAnExportThatStopsBesideItsLogs(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	s.export(s.admin, telemetry(newClaude, exported{morning, "exported", mainTurn, 3, nil}))
	wantKinds(t, "while it exports", s.alertsOf(s.admin))
	tr := newTranscript("unexported", morning.Add(3*time.Hour))
	for call := range 100 {
		tr.call(fmt.Sprint(call))
	}
	alerts := s.save(tr).alerts()
	wantKinds(t, "once it has stopped", alerts, "quiet-export")
	wantText(t, alerts[0].Summary, "claude-code", "$4.50")
}

// webhookReceiver records the alerts that a webhook is sent.
type webhookReceiver struct {
	*httptest.Server
	down atomic.Bool

	mutex  sync.Mutex
	bodies map[string][]string // by path
}

func newWebhookReceiver(t testing.TB) *webhookReceiver {
	in := &webhookReceiver{bodies: map[string][]string{}}
	in.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || in.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		in.mutex.Lock()
		defer in.mutex.Unlock()
		in.bodies[r.URL.Path] = append(in.bodies[r.URL.Path], string(body))
	}))
	t.Cleanup(in.Close)
	return in
}

func (in *webhookReceiver) got(path string) []string {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return slices.Clone(in.bodies[path])
}

// newSkill returns a call of a skill that no team's first week has.
func newSkill(name string) string {
	return telemetry(newClaude, exported{firstMonday.AddDate(0, 0, 7), "skilled", mainTurn, 20, []string{"skill.name", name}})
}

func TestAlertsReachTheirOwnWebhooksAcrossARestart(t *testing.T) {
	t.Parallel()
	const secret = "/T0KEN"
	h, in := newHome(t), newWebhookReceiver(t)
	in.down.Store(true)
	h.write("gasto/gasto.toml", fmt.Sprintf("[[webhook]]\nurl = %q\nworkspace = \"acme\"\n\n[[webhook]]\nurl = %q\n", in.URL+secret, in.URL+"/default"))
	s := h.serve()
	acme, other := s.key("admin", "--workspace", "acme"), s.key("admin", "--workspace", "other")
	for key, skill := range map[string]string{acme: "acme-skill", other: "other-skill"} {
		s.export(key, teamWeek(0, 5, 100))
		wantKinds(t, "at first", s.alertsOf(key))
		s.export(key, newSkill(skill))
	}
	eventually(t, "the failure is logged", func() bool { return strings.Contains(s.log.String(), "it answered 502") })
	s.stop()
	in.down.Store(false)

	again := h.serve()
	eventually(t, "the alert arrives", func() bool { return len(in.got(secret)) > 0 })
	h.ok("alerts", "--workspace", "acme")
	own := again.alertsOf(acme)
	wantKinds(t, "in acme", own, "new")
	wantKinds(t, "in the default workspace", again.alertsOf(s.admin))
	wantStatus(t, "another's alert", again.send("POST", "/api/v1/alerts/"+own[0].ID+"/dismiss", other, ""), http.StatusNotFound)
	wantStatus(t, "an agent key", again.send("GET", "/api/v1/alerts", h.key("agent", "--workspace", "acme"), ""), http.StatusForbidden)
	wantStatus(t, "its own alert", again.send("POST", "/api/v1/alerts/"+own[0].ID+"/dismiss", acme, ""), http.StatusOK)
	wantKinds(t, "once dismissed", again.alertsOf(acme))
	again.stop()

	var sent alert
	must(t, json.Unmarshal([]byte(in.got(secret)[0]), &sent))
	if sent.ID != own[0].ID || sent.Workspace != "acme" || len(in.got(secret)) != 1 || len(in.got("/default")) != 0 {
		t.Errorf("the webhooks got %q and %q, want acme's one alert and nothing", in.got(secret), in.got("/default"))
	}
	h.write("gasto/gasto.toml", "")
	if strings.Contains(s.log.String()+again.log.String()+h.stored(), secret) {
		t.Error("the webhook's address was logged or stored")
	}
}

func TestNamesCannotMentionOrLinkInSlack(t *testing.T) {
	t.Parallel()
	h, in := newHome(t), newWebhookReceiver(t)
	h.env = []string{"HOOK=" + in.URL + "/slack"}
	h.write("gasto/gasto.toml", "[[webhook]]\nurl_env = \"HOOK\"\nformat = \"slack\"\n")
	h.importText("week.json", teamWeek(0, 5, 100))
	h.importText("skill.json", newSkill("<!channel> @here <https://a.example|click> it's"))
	wantText(t, h.alerts()[0].Cure, `--where 'skill=<!channel> @here <https://a.example|click> it'\''s'`)
	h.ok("alerts")

	got := in.got("/slack")
	if len(got) != 1 {
		t.Fatalf("Slack got %q, want one message", got)
	}
	var message map[string]any
	must(t, json.Unmarshal([]byte(got[0]), &message))
	wantText(t, message["text"].(string), "&lt;!channel&gt;")
	for _, live := range []string{"<!", "<http", "@here", "https://", "mrkdwn:true", "type:mrkdwn"} {
		if strings.Contains(fmt.Sprint(message), live) {
			t.Errorf("%q is in %s", live, got[0])
		}
	}
}

func TestMistakesInTheAlertSettings(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"[[webhook]]\nurl = \"a.example/T0KEN\"":                         "gasto.toml:2: the webhook's address is not a URL",
		"[[webhook]]\nurl = https://a.example/T0KEN":                     "gasto.toml:2",
		"[[webhook]]\nurl_env = \"https://a.example/T0KEN\"":             "write an address under url",
		"[[webhook]]\nurl_env = \"HOOK\"\nformat = \"teams\"":            "gasto.toml:3: a webhook's format",
		"[[webhook]]\nurl_env = \"UNSET\"":                               "the variable UNSET holds no webhook's address",
		"[alerts]\nmin_usd = -1":                                         "min_usd",
		"[alerts]\nwebhook = \"https://a.example/T0KEN\"\nmin_usd = 1.5": "use one of: min_usd",
	} {
		h := newHome(t)
		h.write("gasto/gasto.toml", settings+"\n")
		stderr := h.run("alerts").stderr
		if wantText(t, stderr, want); strings.Contains(stderr, "T0KEN") {
			t.Errorf("the address shows in: %s", stderr)
		}
	}
}

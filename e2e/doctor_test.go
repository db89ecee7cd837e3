package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

type checkup struct {
	Checks []struct{ Client, Source, State, Summary, Advice string }
}

// String has a line for each check, like "codex logs off: none in …".
func (c checkup) String() (text string) {
	for _, check := range c.Checks {
		text += strings.TrimSpace(check.Client+" "+check.Source) + " " + check.State + ": " + check.Summary + ". " + check.Advice + "\n"
	}
	return text
}

// doctor returns the checks, and verifies that the exit status agrees with them.
func (h *home) doctor() string {
	h.t.Helper()
	var c checkup
	o := h.run("doctor", "--json")
	must(h.t, json.Unmarshal([]byte(o.stdout), &c))
	if strings.Contains(c.String(), " broken: ") != (o.status == 1) {
		h.t.Errorf("exit status %d for:\n%s", o.status, c)
	}
	return c.String()
}

func (h *home) doctorSays(text string) {
	h.t.Helper()
	eventually(h.t, "the doctor says "+text, func() bool { return strings.Contains(h.doctor(), text) })
}

func TestDoctorFollowsAnExportFromSetupToItsEnd(t *testing.T) {
	t.Parallel()
	h := newHome(t).save(newTranscript("s", morning).call("a"))
	wantText(t, h.doctor(), "claude-code logs ok: 1 call read, the latest on 2026-12-01", "claude-code telemetry off", "`gasto setup claude`",
		"codex logs off", "server off")

	s := h.serve()
	h.ok("setup", "claude", "--yes")
	wantText(t, h.doctor(), "claude-code telemetry waiting", "server ok")
	s.export(h.keyIn(claudeFile), apiRequests("s", "req_b", 1))
	h.doctorSays("claude-code telemetry ok")

	h.ok("keys", "revoke", "setup-claude")
	wantText(t, h.doctor(), "claude-code telemetry broken: its key, setup-claude, was revoked")
	h.ok("setup", "claude", "--yes")
	wantText(t, h.doctor(), "claude-code telemetry waiting")

	s.kill()
	wantText(t, h.doctor(), "claude-code telemetry broken: goes to "+s.url+", which does not answer", "server broken")
	moved := h.serve()
	wantText(t, h.doctor(), "The server is at "+moved.url+" now")
	h.ok("setup", "claude", "--yes")
	wantText(t, h.doctor(), "claude-code telemetry waiting")
}

func TestDoctorSeesLogsGoOnAfterTelemetryHasStopped(t *testing.T) {
	t.Parallel()
	h, now := newHome(t), time.Now()
	// No command can record that a client was last seen in the past.
	db, err := store.Connect(t.Context(), h.database, h.path("gasto/gasto.db"))
	must(t, err)
	must(t, db.Write(t.Context(), func(tx *store.Tx) error {
		then := spend.InstantOf(now.Add(-5 * time.Hour))
		key := laptopKey(then)
		if err := tx.Keys().Insert(&key); err != nil {
			return err
		}
		who := store.LastSeenKey{Workspace: key.Workspace, KeyName: key.Name, Client: spend.ClaudeCode, Signal: store.Logs}
		return tx.LastSeen().Save(store.LastSeen{LastSeenKey: who, First: then, Last: then})
	}))
	must(t, db.Close())
	s := h.serve()
	h.ok("setup", "claude", "--yes", "--key", laptopSecret)

	session := newTranscript("s", now.Add(-6*time.Hour)).call("before")
	wantText(t, h.save(session).doctor(), "claude-code telemetry ok: last arrived 5 hours ago")
	h.save(session.at(now.Add(-time.Hour)).call("a").call("b").at(now).call("on-its-way"))
	const stopped = "claude-code telemetry broken: stopped 5 hours ago, while the logs went on with 2 calls"
	wantText(t, h.doctor(), stopped)
	var served checkup
	s.get(&served, "/api/v1/doctor", s.admin)
	wantText(t, served.String(), stopped)

	// A teammate's export does not prove that this machine's export works.
	s.export(s.key("agent"), apiRequests("theirs", "req_t", 1))
	eventually(t, "the server has noted it", func() bool {
		s.get(&served, "/api/v1/doctor", s.admin)
		return strings.Contains(served.String(), "telemetry ok")
	})
	wantText(t, h.doctor(), stopped)
	for _, stranger := range []string{s.key("agent"), s.key("admin", "--workspace", "acme")} {
		if s.get(&served, "/api/v1/doctor", stranger); len(served.Checks) > 0 {
			t.Errorf("a stranger reads:\n%s", served)
		}
	}
}

const laptopSecret = "gasto_LAPTOPLAPTOPLAPTOPLAPTOP22"

func laptopKey(made spend.Instant) access.Key {
	return access.Key{Hash: access.HashOf(laptopSecret), Workspace: spend.DefaultWorkspace, Name: "laptop", Role: access.Agent, Created: made}
}

func TestDoctorAsksAServerElsewhere(t *testing.T) {
	t.Parallel()
	s, h := newHome(t).serve(), newHome(t)
	key := s.key("agent", "--name", "laptop")
	h.ok("setup", "claude", "--yes", "--url", s.url, "--key", key)

	const metrics = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"claude-code"}}]},
		"scopeMetrics":[{"metrics":[{"name":"claude_code.cost.usage","sum":{"dataPoints":[{"asDouble":1}]}}]}]}]}`
	wantStatus(t, "the metrics", s.send("POST", "/v1/metrics", key, metrics), 200)
	h.doctorSays("claude-code telemetry broken: sends only metrics")
	s.export(key, apiRequests("s", "req_a", 1))
	h.doctorSays("claude-code telemetry ok")
	s.ok("keys", "revoke", "laptop")
	h.doctorSays("does not know its key, or it was revoked")
}

func TestDoctorFlagsSettingsThatDoNothing(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.env = []string{"CLAUDE_CONFIG_DIR=" + h.path("user"), "DISABLE_NON_ESSENTIAL_MODEL_CALLS=1"} // so the home is only a project
	h.write("user/settings.json", `{"agentProgressSummaries":false,"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","OTEL_METRICS_EXPORTER":"otlp"}}`)
	h.write(".claude/settings.local.json", `{"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","DISABLE_NON_ESSENTIAL_MODEL_CALLS":"1"}}`)
	h.write(codexFile, "a =")
	wantText(t, h.doctor(), "telemetry broken: exports only metrics", "warning: agentProgressSummaries: false in "+h.path("user"),
		"DISABLE_NON_ESSENTIAL_MODEL_CALLS in this shell", "DISABLE_NON_ESSENTIAL_MODEL_CALLS in .claude", "settings.local.json exports nothing",
		"codex settings broken", "gemini-cli telemetry off")
}

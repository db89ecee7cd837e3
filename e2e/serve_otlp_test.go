package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	testModel  = "claude-sonnet-4-5"
	testPrompt = "a-prompt-that-is-never-kept"
)

// apiRequests returns OTLP JSON with a prompt and some calls of Claude Code's,
// each of 1,000 tokens in and 100 out, which cost $0.0045.
func apiRequests(session, idPrefix string, calls int) string {
	text := func(key, value string) string {
		return fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
	}
	record := func(name string, attributes ...string) string {
		return fmt.Sprintf(`{"timeUnixNano":"%d","body":{"stringValue":"claude_code.%s"},"attributes":[%s]}`,
			time.Now().UnixNano(), name, strings.Join(append(attributes, text("event.name", name), text("session.id", session)), ","))
	}
	records := []string{record("user_prompt", text("prompt", testPrompt))}
	for i := range calls {
		records = append(records, record("api_request", text("model", testModel), text("request_id", fmt.Sprint(idPrefix, "_", i)),
			text("input_tokens", "1000"), text("output_tokens", "100")))
	}
	return fmt.Sprintf(`{"resourceLogs":[{"resource":{"attributes":[%s,%s,%s]},"scopeLogs":[{"logRecords":[%s]}]}]}`,
		text("service.name", "claude-code"), text("team", "as-sent"), text("floor", "3"), strings.Join(records, ","))
}

// export sends logs, all of which must be accepted.
func (s *runningServer) export(key, body string) {
	s.t.Helper()
	a := s.send(http.MethodPost, "/v1/logs", key, body)
	if wantStatus(s.t, "the export", a, http.StatusOK); a.body != "{}" {
		s.t.Fatalf("the export was answered with %s", a.body)
	}
}

// calls returns how many calls a key can see.
func (s *runningServer) calls(key string) int64 {
	s.t.Helper()
	var report struct{ Total sum }
	s.get(&report, "/api/v1/report", key)
	return report.Total.Calls
}

func gzipped(t testing.TB, content string) string {
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	must(t, err)
	_, err = packer.Write([]byte(content))
	must(t, err)
	must(t, packer.Close())
	return packed.String()
}

func TestExportsCountOnceUnderTheirKey(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	key := s.key("agent", "--name", "ci@shop", "--label", "team=platform", "--label", "project=shop")
	small, large := apiRequests("s1", "req_a", 2), apiRequests("s2", "req_b", 4000)
	for _, body := range []string{small, large} {
		s.export(key, body)
		wantStatus(t, "in gzip", s.send("POST", "/v1/logs", key, gzipped(t, body), "Content-Encoding", "gzip"), http.StatusOK)
	}
	wantStatus(t, "an empty export", s.send("POST", "/v1/traces", key, "", "Content-Type", "application/x-protobuf"), http.StatusOK)

	total := s.total("--where", "key=ci@shop", "--where", "team=platform", "--where", "project=shop", "--where", "floor=3")
	if wantUSD(t, "the total", total.Cost, 4002*0.0045); total.Calls != 4002 || s.total().Calls != 4002 {
		t.Errorf("%d calls, want 4002", total.Calls)
	}
	wantText(t, s.ok("runs", "--json"), `"project": "shop"`)
	if s.stop(); strings.Contains(s.stored()+s.log.String(), testPrompt) {
		t.Error("the prompt was kept")
	}
}

func TestBadExportsAreRefusedForGood(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	good, huge := apiRequests("s", "req_a", 1), strings.Repeat(" ", 65<<20)
	inGzip, inProtobuf := []string{"Content-Encoding", "gzip"}, []string{"Content-Type", "application/x-protobuf"}
	for name, c := range map[string]struct {
		body    string
		headers []string
		status  int
	}{
		"cut short":        {good[:len(good)-9], nil, http.StatusBadRequest},
		"of a wrong type":  {`{"resourceLogs":"` + testPrompt + `"}`, nil, http.StatusBadRequest},
		"not protobuf":     {testPrompt, inProtobuf, http.StatusBadRequest},
		"not gzip":         {good, inGzip, http.StatusBadRequest},
		"gzip, cut short":  {gzipped(t, good)[:200], inGzip, http.StatusBadRequest},
		"deep":             {`{"a":` + strings.Repeat("[", 1<<20), nil, http.StatusBadRequest},
		"oversized":        {huge, nil, http.StatusRequestEntityTooLarge},
		"a bomb":           {strings.Repeat(gzipped(t, huge), 20), inGzip, http.StatusRequestEntityTooLarge},
		"of empty records": {strings.Repeat("\x0a\x00", 1<<20), inProtobuf, http.StatusRequestEntityTooLarge},
		"plain text":       {good, []string{"Content-Type", "text/plain"}, http.StatusUnsupportedMediaType},
		"in brotli":        {good, []string{"Content-Encoding", "br"}, http.StatusUnsupportedMediaType},
	} {
		wantStatus(t, "a body that is "+name, s.send("POST", "/v1/logs", s.admin, c.body, c.headers...), c.status)
	}
	wantStatus(t, "no key", s.send("POST", "/v1/logs", "", huge[:8<<20]), http.StatusUnauthorized)
	if calls := s.calls(s.admin); calls != 0 {
		t.Errorf("%d calls were stored", calls)
	}
	eventually(t, "the refusals are noted", func() bool {
		var arrivals struct {
			Refused *struct{} `json:"last_refused"`
			Keyless *struct{} `json:"last_without_key"`
		}
		s.get(&arrivals, "/api/v1/arrivals", s.admin)
		return arrivals.Refused != nil && arrivals.Keyless != nil
	})
	s.export(s.admin, good)
	if s.stop(); strings.Contains(s.stored()+s.log.String(), testPrompt) {
		t.Error("the prompt was kept")
	}
}

func TestMetricsAloneAreToldThatLogsAreNeeded(t *testing.T) {
	t.Parallel()
	const metrics = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"claude-code"}}]},
		"scopeMetrics":[{"metrics":[{"name":"claude_code.cost.usage","sum":{"dataPoints":[{"asDouble":1.5}]}}]}]}]}`
	h := newHome(t)
	whole, half := h.key("agent"), h.key("agent")
	s := h.serve()
	admin := s.admin
	s.export(whole, apiRequests("s", "req_a", 1))
	wantText(t, s.send("POST", "/v1/metrics", half, metrics).body, `"partialSuccess"`, "no logs", `"rejectedDataPoints":"0"`)
	eventually(t, "the log says so", func() bool { return strings.Contains(s.log.String(), "logs are needed") })
	s.stop()

	s = h.serve()
	if a := s.send("POST", "/v1/metrics", whole, metrics); a.body != "{}" {
		t.Errorf("an install that sends logs is told %s", a.body)
	}
	// A short run sends both as it exits, and perhaps the metrics first.
	s.send("POST", "/v1/metrics", admin, metrics)
	s.export(admin, apiRequests("s", "req_a", 1))
	var arrivals struct {
		Senders []struct {
			Client  string
			Logs    *time.Time `json:"logs_at"`
			Metrics *time.Time `json:"metrics_at"`
			Traces  *time.Time `json:"traces_at"`
		}
	}
	s.get(&arrivals, "/api/v1/arrivals", admin)
	if all := arrivals.Senders; len(all) != 1 || all[0].Client != "claude-code" || all[0].Logs == nil || all[0].Metrics == nil || all[0].Traces != nil {
		t.Errorf("the senders are %+v", all)
	}
	wantUSD(t, "the total", h.total().Cost, 0.0045)
	if s.stop(); strings.Contains(s.log.String(), "logs are needed") {
		t.Errorf("a false alarm:\n%s", s.log)
	}
}

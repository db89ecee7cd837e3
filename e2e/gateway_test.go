package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

func streamed(request string) string { return strings.Replace(request, "{", `{"stream":true,`, 1) }

func TestBytesPassUnchangedAndNothingSaidIsKept(t *testing.T) {
	g := newGateway(t, always(scripted.Script{
		Usage: spend.Usage{Input: 10, Output: 5}, Text: "a secret answer", Pieces: 3, Header: http.Header{"Anthropic-Ratelimit-Tokens-Remaining": {"7"}},
	}), "")
	request := "{ \"max_tokens\" : 5,\n\"safeguards\":{\"x\":1.50}, \"model\":\"claude-opus-5\",\"messages\":[{\"role\":\"user\",\"content\":\"a secret prompt \\u00e9\"}] }"
	for i, body := range []string{request, streamed(request)} {
		got := g.send("POST", "/anthropic/v1/messages?beta=true", g.agent, body, "Anthropic-Beta", "a,b", "Gasto-Agent", "writer")
		call := g.provider.Calls()[i]
		if string(call.Body) != body || call.URI != "/v1/messages?beta=true" || call.Header.Get("Anthropic-Beta") != "a,b" ||
			got.body != string(call.Reply) || got.header.Get("Anthropic-Ratelimit-Tokens-Remaining") != "7" || got.header.Get("Request-Id") != call.RequestID {
			t.Errorf("the provider saw %+v, and the caller %+v", call, got)
		}
		if sent := fmt.Sprint(call.Header); strings.Contains(strings.ToLower(sent), "gasto") || call.Header.Get("X-Api-Key") != providerKey {
			t.Errorf("the provider got %s", sent)
		}
	}
	wantCalls(t, g.by("agent"), map[string]int64{"writer": 2})
	for _, secret := range []string{"secret prompt", "secret answer", providerKey, g.agent} {
		if strings.Contains(g.stored()+g.log.String(), secret) {
			t.Errorf("%q was kept", secret)
		}
	}
}

func TestCallersOwnCredentialsWin(t *testing.T) {
	g := newGateway(t, always(dime), "")
	wantStatus(t, "a login beside a gasto key", g.send("POST", "/anthropic/v1/messages", "my-login", dimeRequest,
		"Gasto-Key", g.agent, "Cookie", "gasto-session4318=secret"), 200)
	if header := g.provider.Calls()[0].Header; header.Get("Authorization") != "Bearer my-login" || header.Get("X-Api-Key")+header.Get("Gasto-Key")+header.Get("Cookie") != "" {
		t.Errorf("the provider got %v", header)
	}
	for _, key := range []string{"", "my-login", g.key("viewer")} {
		refused := g.send("POST", "/anthropic/v1/messages", key, dimeRequest)
		wantStatus(t, "without a key that may write", refused, 401)
		wantText(t, refused.body, `"type":"error"`, "gasto")
	}
	if n := len(g.provider.Calls()); n != 1 {
		t.Errorf("%d calls reached the provider", n)
	}
}

func TestRoutes(t *testing.T) {
	g := newGateway(t, always(dime), "")
	wantStatus(t, "a free route", g.send("POST", "/anthropic/v1/messages/count_tokens", g.agent, dimeRequest), 200)
	batch := g.send("POST", "/anthropic/v1/messages/batches", g.agent, "{}")
	wantStatus(t, "a batch", batch, 400)
	wantText(t, batch.body, "cannot meter", "allow_unmetered")
	wantStatus(t, "a way out of the provider's path", g.send("GET", "/anthropic/v1/%2e%2e/admin", g.agent, ""), 400)
	wantStatus(t, "a WebSocket", g.send("GET", "/openai/v1/responses", g.agent, "", "Connection", "Upgrade", "Upgrade", "websocket"), 426)
	wantStatus(t, "broken JSON", g.message(`{"model":`), 400)
	if calls := g.provider.Calls(); len(calls) != 1 || g.total().Calls != 0 {
		t.Errorf("the provider got %+v", calls)
	}

	allowed := newGateway(t, always(dime), "allow_unmetered = true")
	if allowed.send("POST", "/anthropic/v1/messages/batches", allowed.agent, "{}"); len(allowed.provider.Calls()) != 1 {
		t.Error("the batch did not pass where it is allowed")
	}
}

func TestEachEventIsFlushedAtOnce(t *testing.T) {
	hanging := dime
	hanging.Fault, hanging.After = scripted.Hang, 1
	g := newGateway(t, always(hanging), "")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.url+"/anthropic/v1/messages", strings.NewReader(streamed(dimeRequest)))
	must(t, err)
	request.Header.Set("X-Api-Key", g.agent)
	response, err := g.client.Do(request)
	must(t, err)
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	if must(t, err); line != "event: message_start\n" {
		t.Errorf("got %q", line)
	}
	must(t, response.Body.Close())
	eventually(t, "the call that was hung up on is booked", func() bool { return g.total().Calls == 1 })
}

func TestEveryExitSettles(t *testing.T) {
	long := scripted.Script{Usage: spend.Usage{Input: 1000, Output: 4000}, Text: strings.Repeat("word ", 2000), Pieces: 10}
	with := func(change func(*scripted.Script)) scripted.Script {
		script := long
		change(&script)
		return script
	}
	for name, c := range map[string]struct {
		script    scripted.Script
		status    int // 0 for an answer that is cut
		estimated bool
	}{
		"an error":          {with(func(s *scripted.Script) { s.Status = 529 }), 529, false},
		"a cut stream":      {with(func(s *scripted.Script) { s.Fault, s.After = scripted.Cut, 7 }), 0, true},
		"an error event":    {with(func(s *scripted.Script) { s.Fault, s.After = scripted.ErrorEvent, 7 }), 200, true},
		"a silent stream":   {with(func(s *scripted.Script) { s.Fault, s.After = scripted.Hang, 7 }), 0, true},
		"no answer in time": {with(func(s *scripted.Script) { s.Delay = 2 * time.Second }), 502, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGateway(t, always(c.script), `timeout = "1s"`)
			g.ok("credits", "add", "--usd", "1")
			if statuses := g.atOnce(1, streamed(dimeRequest)); statuses[c.status] != 1 {
				t.Errorf("got %v", statuses)
			}
			total := g.total()
			if (total.Calls == 1) != c.estimated || (total.Estimated > 0) != c.estimated || (total.Tokens.Output == 1000) != (c.script.Fault != 0) || total.Estimated != total.Cost {
				t.Errorf("booked %+v", total)
			}
			// No hold is left, so everything can be reserved except what the call may have cost.
			var credits struct {
				Available float64 `json:"available_usd"`
			}
			g.json(&credits, "credits")
			if unconfirmed := 1 - total.Cost - credits.Available; (unconfirmed > 1e-9) != c.estimated || credits.Available < 0.89 {
				t.Errorf("$%v is available, after %+v", credits.Available, total)
			}
			rest := fmt.Sprintf(`{"id":"r","estimate_usd":%.9f}`, credits.Available)
			wantStatus(t, "reserving the rest", g.send("POST", "/api/v1/runs", g.agent, rest), 200)
		})
	}
}

func TestUnreachableProviderCostsNothing(t *testing.T) {
	g := newGateway(t, always(dime), "")
	g.kill()
	g.write("gasto/gasto.toml", fmt.Sprintf("[providers.anthropic]\nurl = %q\n", g.url)) // where nothing listens now
	g.runningServer = g.serve()
	got := g.message(dimeRequest)
	if wantText(t, got.body, "cannot be reached"); got.status != 502 || g.total().Calls != 0 {
		t.Errorf("got %+v, and booked %+v", got, g.total())
	}
}

func TestLargeAndCompressedRequests(t *testing.T) {
	g := newGateway(t, always(dime), "")
	sized := func(size int) string { return strings.Replace(dimeRequest, "hi", strings.Repeat("word ", size/5), 1) }
	squeezed := func(text string) string {
		var out bytes.Buffer
		w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
		_, err := w.Write([]byte(text))
		must(t, err)
		must(t, w.Close())
		return out.String()
	}
	wantStatus(t, "30 MB", g.message(sized(30<<20)), 200)
	if got := len(g.provider.Calls()[0].Body); got != len(sized(30<<20)) {
		t.Errorf("the provider got %d bytes", got)
	}
	wantStatus(t, "a bomb", g.message(squeezed(sized(65<<20)), "Content-Encoding", "gzip"), 413)
	wantStatus(t, "not gzip", g.message(dimeRequest, "Content-Encoding", "gzip"), 400)
}

func TestBadProviderStopsTheServerWithItsLine(t *testing.T) {
	for config, want := range map[string]string{
		"[providers.local]\nurl = \"http://127.0.0.1:1\"\n":                  "gasto.toml:1: a provider needs a format",
		"[providers.openai]\n\nurl = \"127.0.0.1\"\n":                        "gasto.toml:3: a provider needs a url",
		"[providers.openai]\nkey = \"x\"\n":                                  "gasto.toml:2: unknown setting",
		"[providers.openai]\ntimeout = \"soon\"\n":                           `like "90s"`,
		"[providers.api]\nformat = \"openai\"\n":                             "cannot name a provider",
		"[providers.openai]\nurl = \"http://127.0.0.1:1\"\nkey_env = \"NO\"": "the variable NO is not set",
	} {
		h := newHome(t)
		h.write("gasto/gasto.toml", config)
		wantText(t, h.run("serve", "--listen", "127.0.0.1:0").stderr, want)
	}
}

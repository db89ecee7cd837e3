//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// agentArgument makes this program the agent that the tests run under gasto exec.
const agentArgument = "be-an-agent"

func init() {
	if len(os.Args) > 1 && os.Args[1] == agentArgument {
		os.Exit(spendDimes(os.Args[2:]))
	}
}

// spendDimes makes five calls, and returns 7 as soon as one fails.
func spendDimes(headers []string) (status int) {
	for range 5 {
		request, err := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(dimeRequest))
		if err != nil {
			return 1
		}
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ":")
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 1
		}
		if _, err := io.Copy(io.Discard, response.Body); cmp.Or(err, response.Body.Close()) != nil || response.StatusCode != http.StatusOK {
			return 7
		}
	}
	return 0
}

type execResult struct {
	Run   string
	Calls int
	Cost  float64 `json:"cost_usd"`
	Stop  *struct{ Limit string }
}

func agentCommand(t *testing.T, headers ...string) []string {
	self, err := os.Executable()
	must(t, err)
	return append([]string{"--", self, agentArgument}, headers...)
}

// execAgent runs the agent under a cap.
func (h *home) execAgent(t *testing.T, maxCost string, headers ...string) (result execResult) {
	t.Helper()
	o := h.run(append([]string{"exec", "--json", "--max-cost", maxCost}, agentCommand(t, headers...)...)...)
	if json.NewDecoder(strings.NewReader(o.stderr)).Decode(&result) != nil {
		t.Fatalf("%+v", o)
	}
	return result
}

func dimeProvider(t *testing.T) (*scripted.Provider, string) {
	provider := scripted.New(dime)
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	return provider, upstream.URL
}

func TestExecCapsACommandAndKeepsItsKey(t *testing.T) {
	t.Parallel()
	provider, upstream := dimeProvider(t)
	h := newHome(t)
	h.env = []string{"ANTHROPIC_BASE_URL=" + upstream + "/relay"}
	o := h.run(append([]string{"exec", "--max-cost", "0.3"}, agentCommand(t, "X-Api-Key:own-key")...)...)
	wantText(t, o.stderr, "a limit stopped it", "again with --max-cost 0.6", "$0.30 in 3 calls")
	if o.status != 7 || len(provider.Calls()) != 3 {
		t.Fatalf("%d calls, and %+v", len(provider.Calls()), o)
	}
	if call := provider.Calls()[0]; call.URI != "/relay/v1/messages" || call.Header.Get("X-Api-Key") != "own-key" || strings.Contains(fmt.Sprint(call.Header), "gasto_") {
		t.Errorf("the provider got %s with %v", call.URI, call.Header)
	}
	wantUSD(t, "the bill", h.total().Cost, 0.3)
	wantText(t, h.ok("runs", "--json"), `"limit_cost"`)
	wantText(t, h.ok("keys"), "No keys")
	h.ok("check")
}

func TestExecBeginsAnewForWhatIsResumed(t *testing.T) {
	t.Parallel()
	_, upstream := dimeProvider(t)
	for _, header := range []string{"X-Claude-Code-Session-Id:s", "Gasto-Run:nightly"} {
		h := newHome(t).save(newTranscript("s", recently()).steps(9, "ls %d"))
		h.env = []string{"ANTHROPIC_BASE_URL=" + upstream}
		for _, dimes := range []int{2, 3, 1} {
			result := h.execAgent(t, fmt.Sprint("0.", dimes), header)
			if wantUSD(t, header, result.Cost, float64(dimes)/10); result.Calls != dimes || result.Stop == nil {
				t.Errorf("%s with %d dimes: %+v", header, dimes, result)
			}
		}
		h.wantGoOn("UserPromptSubmit") // the caps ended with their commands
		h.ok("check")
	}
}

func TestExecBesideAServerCountsEachCallOnce(t *testing.T) {
	t.Parallel()
	g := newGateway(t, always(dime), "")
	g.env = append(g.env, "ANTHROPIC_BASE_URL="+g.url+"/anthropic", "ANTHROPIC_CUSTOM_HEADERS=Gasto-Key: "+g.agent)
	g.execAgent(t, "0.2")
	wantUSD(t, "the bill", g.total().Cost, 0.2)

	// A team's server elsewhere still gets its key, wherever the member keeps it.
	member := newHome(t)
	member.env = g.env[1:]
	wantUSD(t, "a member's run", member.execAgent(t, "0.1").Cost, 0.1)
	member.env = []string{g.env[1], "ANTHROPIC_API_KEY=" + g.agent}
	member.execAgent(t, "0.1", "X-Api-Key:"+g.agent)
	wantUSD(t, "the team's bill", g.total().Cost, 0.4)
	for _, call := range g.provider.Calls() {
		if call.Header.Get("X-Api-Key") != providerKey || call.Header.Get("Gasto-Key") != "" {
			t.Errorf("the provider got %v", call.Header)
		}
	}
}

func TestExecPassesOnInputOutputAndStatus(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.env = []string{"PATH=/usr/bin:/bin"}
	o := h.pipe("in\n", "exec", "sh", "-c", `cat; echo "[$ANTHROPIC_API_KEY$OPENAI_API_KEY$GEMINI_API_KEY]"`)
	if wantText(t, o.stderr, "no call came through"); o.stdout != "in\n[]\n" || o.status != 0 {
		t.Errorf("%+v", o)
	}
	for want, args := range map[int][]string{
		42: {"sh", "-c", "exit 42"}, 137: {"sh", "-c", "kill -9 $$"}, 127: {"no-such-command"}, 126: {h.dir},
		2: {"--", binary, "exec", "true"},
	} {
		if o := h.run(append([]string{"exec"}, args...)...); o.status != want {
			t.Errorf("%v: %+v, want status %d", args, o, want)
		}
	}
}

func TestExecServesOnlyItsCommandAndPassesOnSignals(t *testing.T) {
	t.Parallel()
	provider, upstream := dimeProvider(t)
	h := newHome(t)
	h.env = []string{"PATH=/usr/bin:/bin", "ANTHROPIC_BASE_URL=" + upstream}
	cmd := h.command("exec", "sh", "-c", `trap 'exit 9' TERM; echo $ANTHROPIC_BASE_URL; while :; do sleep 0.05; done`)
	out, err := cmd.StdoutPipe()
	must(t, cmp.Or(err, cmd.Start()))
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	parts := strings.Split(address, "/")
	s := &runningServer{home: h, url: "http://" + parts[2], client: http.DefaultClient}
	wantStatus(t, "no key", s.send(http.MethodPost, "/anthropic/v1/messages", "", dimeRequest), 401)
	wantStatus(t, "another secret", s.send(http.MethodPost, "/gasto_WRONG/anthropic/v1/messages", "", dimeRequest), 404)
	wantStatus(t, "its key", s.send(http.MethodPost, "/anthropic/v1/messages", "", dimeRequest, "Gasto-Key", parts[3]), 200)

	must(t, cmd.Process.Signal(syscall.SIGTERM))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 9 || len(provider.Calls()) != 1 {
		t.Errorf("%v after %d calls", cmd.ProcessState, len(provider.Calls()))
	}
	if strings.Contains(h.stored(), parts[3]) {
		t.Error("the secret was stored")
	}
}

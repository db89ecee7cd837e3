//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"
	"time"
)

// install puts a script on the path.
func (h *home) install(name, script string) {
	h.write(name, "#!/bin/sh\n"+script+"\n")
	must(h.t, os.Chmod(h.path(name), 0o700))
}

// claudeHome has a claude that, like the real one, takes its base URL from the last --settings.
func claudeHome(t *testing.T) *home {
	h := newHome(t)
	h.env = []string{"PATH=" + h.path("wrappers") + ":" + h.path("bin") + ":/usr/bin:/bin"}
	h.install("bin/claude", `for arg; do [ "$flag" = --settings ] && file=$arg; flag=$arg; done; cat "$file"
ANTHROPIC_BASE_URL=$(sed 's/.*"ANTHROPIC_BASE_URL":"\([^"]*\)".*/\1/' "$file") exec '`+agentCommand(t)[1]+`' `+agentArgument)
	return h
}

func TestExecCapsClaudeWhoeverStartsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command []string
		path    string
	}{
		"by itself":           {[]string{"claude", "-p", "--settings", `{"model": "sonnet"}`}, "/user"},
		"a script":            {[]string{"sh", "-c", `claude -p --settings '{"model": "sonnet"}'`}, "/user"},
		"in another folder":   {[]string{"sh", "-c", `cd other && GASTO_URL=http://127.0.0.1:1 claude -p --settings=mine`}, "/other"},
		"a wrapper in a loop": {[]string{"env", "claude", "-p", "--settings", "other/mine"}, "/user"},
	} {
		t.Run(name, func(t *testing.T) {
			provider, upstream := dimeProvider(t)
			h := claudeHome(t)
			h.write(claudeFile, `{"env": {"ANTHROPIC_BASE_URL": "`+upstream+`/user"}}`)
			h.write("other/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "`+upstream+`/other"}}`)
			h.write("other/mine", `{"model": "sonnet"}`)
			if c.command[0] == "env" {
				h.install("wrappers/claude", `exec claude "$@"`)
			}
			o := h.run(append([]string{"exec", "--max-cost", "0.2"}, c.command...)...)
			wantText(t, o.stdout, `"model":"sonnet"`)
			if calls := provider.Calls(); o.status != 7 || len(calls) != 2 || calls[0].URI != c.path+"/v1/messages" {
				t.Errorf("%+v after %+v", o, calls)
			}
		})
	}
}

func TestExecHoldsABudgetOnWhatOnlyTheLogKnows(t *testing.T) {
	t.Parallel()
	provider, upstream := dimeProvider(t)
	h := newHome(t)
	h.env = []string{"PATH=/usr/bin:/bin", "USER=dev", "ANTHROPIC_BASE_URL=" + upstream}
	h.ok("budgets", "set", "mine", "--limit", "0.2", "--per", "month", "--where", "user=dev")
	tr := newTranscript("s", time.Now()).prompt("go")
	h.write("log", tr.String())
	h.write(tr.file(), "")
	agent := agentCommand(t, "X-Claude-Code-Session-Id:s")[1:]
	o := h.run(append([]string{"exec", "sh", "-c", `cp log "$0" && exec "$@"`, tr.file()}, agent...)...)
	if wantText(t, o.stderr, "budget mine"); len(provider.Calls()) != 2 {
		t.Errorf("%d calls, and %+v", len(provider.Calls()), o)
	}
}

func TestExecStartsNoClientThatItCannotCap(t *testing.T) {
	t.Parallel()
	h := claudeHome(t)
	for _, command := range [][]string{{"claude", "--bg"}, {"sh", "-c", "CLAUDE_CODE_USE_ANTHROPIC_AWS=1 claude -p"}} {
		o := h.run(append([]string{"exec"}, command...)...)
		if o.status != 2 || o.stdout != "" || !strings.Contains(o.stderr, "claude was not started") {
			t.Errorf("%v: %+v", command, o)
		}
	}
}

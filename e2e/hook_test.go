package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// hookAnswer is what Claude Code reads of a hook's output.
type hookAnswer struct {
	Continue                                    *bool
	StopReason, Decision, Reason, SystemMessage string
	HookSpecificOutput                          struct{ PermissionDecision string }
}

// hook runs the hook for an event of the session s, with more of its members.
func (h *home) hook(event string, more ...string) (answer hookAnswer) {
	h.t.Helper()
	more = append(more, fmt.Sprintf(`"session_id":"s","cwd":"/home/dev/shop","hook_event_name":%q`, event))
	o := h.pipe("{"+strings.Join(more, ",")+"}", "hook")
	if err := json.Unmarshal([]byte(o.stdout), &answer); err != nil || o.status != 0 {
		h.t.Fatalf("the hook: %+v", o)
	}
	return answer
}

func (h *home) wantGoOn(event string, more ...string) {
	h.t.Helper()
	if answer := h.hook(event, more...); answer != (hookAnswer{}) {
		h.t.Fatalf("%s %v was answered with %+v", event, more, answer)
	}
}

// wantStop checks that a tool is denied and its run stopped, and returns why.
func (h *home) wantStop(why string, more ...string) string {
	h.t.Helper()
	answer := h.hook("PreToolUse", more...)
	if answer.Continue == nil || *answer.Continue || answer.HookSpecificOutput.PermissionDecision != "deny" {
		h.t.Fatalf("no stop for %q, but %+v", why, answer)
	}
	wantText(h.t, answer.StopReason, why)
	return answer.StopReason
}

// runSuggested runs the command that a refusal prints.
func (h *home) runSuggested(refusal string) {
	h.t.Helper()
	_, command, _ := strings.Cut(refusal, "To go on: gasto ")
	h.ok(strings.Fields(command)...)
}

// steps adds calls that each run a command, which fails. The
// command may have a %d for the step's number.
func (tr *transcript) steps(n int, command string) *transcript {
	for range n {
		id := fmt.Sprint(tr.session, tr.now.UnixNano(), len(tr.lines))
		input := map[string]any{"command": strings.ReplaceAll(command, "%d", id)}
		tr.call(id, map[string]any{"type": "tool_use", "id": id, "name": "Bash", "input": input})
		tr.prompt([]any{map[string]any{"type": "tool_result", "tool_use_id": id, "content": "FAIL", "is_error": true}})
	}
	return tr
}

func (h *home) saveSubagent(id string, tr *transcript) {
	h.t.Helper()
	lines := strings.ReplaceAll(tr.String(), `"sessionId"`, fmt.Sprintf(`"isSidechain":true,"agentId":%q,"sessionId"`, id))
	h.write(strings.TrimSuffix(tr.file(), ".jsonl")+"/subagents/agent-"+id+".jsonl", lines)
}

func recently() time.Time { return time.Now().Add(-10 * time.Minute) }

func TestHookStopsALoopUntilAPersonSpeaks(t *testing.T) {
	t.Parallel()
	h, tr := newHome(t), newTranscript("s", recently()).prompt("Fix it")
	h.wantGoOn("UserPromptSubmit")
	h.save(tr.steps(12, "./test.sh %d").steps(5, "./test.sh")).wantGoOn("PreToolUse")
	h.save(tr.steps(1, "./test.sh")).runSuggested(h.wantStop("is in a loop"))
	h.wantGoOn("PreToolUse")

	h.save(tr.steps(5, "./test.sh")).wantStop("10 times")
	if answer := h.hook("UserPromptSubmit", `"prompt":"<task-notification>done"`); answer.Decision != "block" {
		t.Errorf("a task's notice passed for a person: %+v", answer)
	}
	h.wantGoOn("UserPromptSubmit", `"prompt":"Try again"`)
	h.wantGoOn("PreToolUse") // though the log does not show the prompt yet
	h.save(tr.at(time.Now().Add(time.Second)).steps(11, "./test.sh")).wantStop("is in a loop")
}

func TestHookStopsTheParentOfAStoppedSubagent(t *testing.T) {
	t.Parallel()
	h := newHome(t).save(newTranscript("s", recently()).prompt("Delegate").call("main"))
	h.saveSubagent("a1", newTranscript("s", recently()).steps(6, "./test.sh"))
	h.wantGoOn("PreToolUse")
	h.wantStop("Run a1 is in a loop", `"agent_id":"a1"`)
	if answer := h.hook("PostToolUse"); answer.Continue == nil || *answer.Continue {
		t.Errorf("the parent goes on: %+v", answer)
	}
	h.wantStop("Run a1 is in a loop")
	h.wantGoOn("UserPromptSubmit")
	h.wantGoOn("PreToolUse")

	// A delegation that is too deep is refused, and nothing else is.
	h.ok("limits", "set", "--max-depth", "0")
	h.wantStop("depth of 1", `"agent_id":"a1"`)
	h.wantGoOn("PreToolUse")
}

func TestHookHoldsEachCapOnTheWholeTree(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		set, why     string
		blocksPrompt bool
	}{
		{"limits set --max-cost 0.1", "has spent $0.18 of its limit of $0.10", true},
		{"limits set --max-calls 4", "the 4 calls", true},
		{"limits set --max-duration 5m", "has lasted", true},
		{"limits set --max-context 9000", "10,000 tokens", false},
		{"limits set --max-unattended 4", "since a person last spoke", false},
		{"budgets set shop --limit 0.1 --per month --where project=shop", "budget shop", true},
		{"budgets set sonnet --limit 0.1 --per month --where model=claude-sonnet-4-6", "budget sonnet", false},
		{"credits add --usd 0.1", "The credits have", true},
	} {
		h, start := newHome(t), recently()
		if h.ok(strings.Fields(c.set)...); !strings.HasPrefix(c.set, "limits") {
			start = time.Now() // within the period, and after the credits began
		}
		h.save(newTranscript("s", start).call("main"))
		h.saveSubagent("a1", newTranscript("s", start.Add(2*time.Second)).steps(3, "ls %d"))
		refusal := h.wantStop(c.why)
		if answer := h.hook("UserPromptSubmit"); (answer.Decision == "block") != c.blocksPrompt {
			t.Errorf("after %s, a prompt gets %+v", c.set, answer)
		}
		h.runSuggested(refusal)
		h.wantGoOn("PreToolUse")
	}
}

func TestHookBlocksANewSessionWhileItsBudgetIsSpent(t *testing.T) {
	t.Parallel()
	h := newHome(t).save(newTranscript("earlier", time.Now()).call("a"))
	h.ok("budgets", "set", "shop", "--limit", "0.04", "--per", "month", "--where", "project=shop")
	answer := h.hook("UserPromptSubmit")
	if answer.Decision != "block" {
		t.Fatalf("the prompt gets %+v", answer)
	}
	h.runSuggested(answer.Reason)
	h.wantGoOn("UserPromptSubmit")
}

func TestHookFindsThePromptsThatItMissed(t *testing.T) {
	t.Parallel()
	h, tr := newHome(t), newTranscript("s", recently())
	h.ok("limits", "set", "--max-unattended", "10")
	h.save(tr.prompt("One").steps(9, "ls %d").prompt("Two").steps(9, "ls %d")).wantGoOn("PreToolUse")
	h.save(tr.steps(1, "ls %d")).wantStop("10 calls since a person")
}

func TestHookWritesNothingWhenAllIsWell(t *testing.T) {
	t.Parallel()
	h := newHome(t).save(newTranscript("s", recently()).prompt("Go").steps(3, "ls %d"))
	h.ok("budgets", "set", "all", "--limit", "100", "--per", "month")
	h.wantGoOn("PreToolUse")
	before := h.stored()
	if h.wantGoOn("PreToolUse"); h.stored() != before {
		t.Error("the database changed")
	}
}

func TestHookTellsOfItsOwnFaultAndBlocksNothing(t *testing.T) {
	t.Parallel()
	h := newSQLiteHome(t)
	if o := h.pipe("{", "hook"); o.status != 0 || !strings.Contains(o.stdout, "not the JSON") {
		t.Errorf("bad input: %+v", o)
	}
	h.write("gasto/gasto.db", strings.Repeat("not a database", 100))
	answer := h.hook("PreToolUse")
	if !regexp.MustCompile(`were not checked: .*gasto\.db`).MatchString(answer.SystemMessage) || answer.Continue != nil {
		t.Errorf("a damaged database: %+v", answer)
	}
}

func TestHookStopsACallThatNoCapCanCount(t *testing.T) {
	t.Parallel()
	for _, set := range []string{"limits set --max-cost 10", "budgets set local --limit 10 --per month --where model=homemade-7b"} {
		h, tr := newHome(t), newTranscript("s", time.Now().Add(-time.Minute)).steps(1, "ls")
		h.write(tr.file(), strings.ReplaceAll(tr.String(), "claude-sonnet-4-6", "homemade-7b"))
		h.wantGoOn("PreToolUse") // no cap applies yet
		h.ok(strings.Fields(set)...)
		h.wantStop("homemade-7b")
		h.ok("prices", "set", "homemade-7b", "--input", "1", "--output", "2")
		h.wantGoOn("PreToolUse")
	}
}

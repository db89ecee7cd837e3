package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestOnlyWhatWasAppendedIsReadAgain(t *testing.T) {
	padding := strings.Repeat("x", 10_000)
	tr := newTranscript("s", morning).prompt(padding).call("a").prompt(padding)
	h := newHome(t).save(tr)
	h.ok()

	// Change the middle of the log, which gasto would notice only if it read the log again.
	tr.lines[1] = strings.ReplaceAll(tr.lines[1], `_a"`, `_z"`)
	wantUSD(t, "the total", h.save(tr.call("b")).total().Cost, 2*unitUSD)
}

func TestHalfWrittenLineWaits(t *testing.T) {
	tr := newTranscript("s", morning).call("a").call("b")
	h, text := newHome(t), tr.String()
	h.write(tr.file(), text[:len(text)-40])
	if o := h.run("report"); o.stderr != "" || h.total().Calls != 1 {
		t.Errorf("with half a line: %+v", o)
	}
	h.append(tr.file(), text[len(text)-40:len(text)-1])
	wantUSD(t, "the total without the last newline", h.total().Cost, 2*unitUSD)
	h.append(tr.file(), "\nnonsense\n")
	wantText(t, h.run("report").stderr, "s.jsonl:3: not a JSON object")
}

func TestChangedFilesLoseAndDoubleNothing(t *testing.T) {
	tr := newTranscript("s", morning).call("a").call("b")
	h := newHome(t).save(tr)
	want := func(step string, units float64) { wantUSD(t, step, h.total().Cost, units*unitUSD) }
	want("at first", 2)

	h.save(newTranscript("s", morning).call("c").call("a"))
	want("rewritten at the same size", 3)
	h.save(newTranscript("s", morning).call("d").call("e").call("a"))
	want("rewritten longer", 5)
	h.save(newTranscript("s", morning).call("f"))
	want("rewritten shorter", 6)
	must(t, os.Rename(h.path(".claude/projects/-home-dev-shop"), h.path(".claude/projects/moved")))
	want("moved", 6)
	must(t, os.Rename(h.path(".claude"), h.path("backup")))
	want("deleted", 6)
	wantText(t, h.ok("import", "backup"), "1 log", "0 new calls")
	want("imported", 6)
	h.ok("check")
}

func TestBadLinesAreNamedAndTheRestIsRead(t *testing.T) {
	tr := newTranscript("s", morning).call("a").call("b").call("c").call("d").call("e").call("f")
	tr.lines[1] = tr.lines[1][:50] + "\n"
	tr.lines[2] = strings.Replace(tr.lines[2], "10000", "-5", 1)
	tr.lines[3] = strings.Replace(tr.lines[3], "10000", `"many"`, 1)
	tr.lines[4] = `{"a":` + strings.Repeat("[", 1_000_000) + "\n"
	h := newHome(t).save(tr)
	for range 2 {
		wantText(t, h.run("report").stderr, "s.jsonl:2: the JSON is cut short", "s.jsonl:3: a usage count of -5", "s.jsonl:4:", "4 bad lines")
	}
	wantUSD(t, "the rest", h.total().Cost, 2*unitUSD)
	wantText(t, h.run("check").stderr, "s.jsonl:5: the JSON is nested deeper")
	if o := h.run("import", ".claude"); o.status != 3 {
		t.Errorf("a partial import: %+v", o)
	}
}

func TestLongLines(t *testing.T) {
	tr := newTranscript("s", morning).call("a", map[string]any{"type": "text", "text": strings.Repeat("x", 20<<20)})
	tr.lines = append(tr.lines, strings.Repeat(" ", 65<<20)+"\n")
	h := newHome(t).save(tr.call("b"))
	wantText(t, h.run("report").stderr, "s.jsonl:2: longer than the limit of 64 MiB")
	wantUSD(t, "the total", h.total().Cost, 2*unitUSD)
}

func TestUnreadableFileIsAlwaysReported(t *testing.T) {
	h := newHome(t).save(newTranscript("s", morning).call("a"))
	h.write(".codex/sessions/rollout-1.jsonl.zst", "not zstd at all")
	for range 2 {
		wantText(t, h.run("report").stderr, "could not read", "rollout-1.jsonl.zst")
	}
	wantUSD(t, "the rest", h.total().Cost, unitUSD)
}

// busyHome has enough calls for several commits, and returns their cost.
func busyHome(t *testing.T) (*home, float64) {
	const sessions, calls = 30, 300
	h := newHome(t)
	for s := range sessions {
		tr := newTranscript(fmt.Sprint("s", s), minutes(10*s))
		for c := range calls {
			tr.call(fmt.Sprint(s, "-", c))
		}
		h.save(tr.exit(minutes(10*s), calls+1))
	}
	return h, sessions * (calls + 1) * unitUSD
}

func TestSeveralProcessesAtOnce(t *testing.T) {
	h, want := busyHome(t)
	var running []*exec.Cmd
	for range 3 {
		cmd := h.command("report")
		cmd.Stderr = os.Stderr
		must(t, cmd.Start())
		running = append(running, cmd)
	}
	for _, cmd := range running {
		must(t, cmd.Wait())
	}
	wantUSD(t, "the total", h.total().Cost, want)
	h.ok("check")
}

func TestKilledInMidImport(t *testing.T) {
	h, want := busyHome(t)
	// Each attempt runs longer before it is killed, until one finishes.
	for life, done := time.Millisecond, false; !done; life += life / 2 {
		cmd := h.command("report")
		must(t, cmd.Start())
		kill := time.AfterFunc(life, func() { _ = cmd.Process.Kill() })
		done = cmd.Wait() == nil
		if kill.Stop() && !done {
			t.Fatal("gasto failed by itself after a kill")
		}
	}
	wantUSD(t, "the total", h.total().Cost, want)
	h.ok("check")
}

func TestDataIsTheOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	h := newSQLiteHome(t)
	h.ok()
	for _, name := range []string{"gasto", "gasto/gasto.db"} {
		info, err := os.Stat(h.path(name))
		if must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestClientsOwnVariablesMoveTheLogs(t *testing.T) {
	h := homeFrom(t, "testdata/counting/codex-repeated-count/home").save(newTranscript("s", morning).call("a"))
	must(t, os.Rename(h.path(".claude"), h.path("one")))
	must(t, os.Rename(h.path(".codex"), h.path("two")))
	wantText(t, h.ok(), "No agent logs found", h.path(".claude/projects"), h.path(".codex/sessions"), h.path(".gemini/tmp"), "gasto import")
	h.env = []string{"CLAUDE_CONFIG_DIR=" + h.path("one"), "CODEX_HOME=" + h.path("two")}
	wantUSD(t, "the total", h.total().Cost, unitUSD+0.044)
}

package e2e

import (
	"strings"
	"testing"
)

// imports writes a file and imports it, and returns gasto's warnings.
func (h *home) imports(name, content string, flags ...string) string {
	h.t.Helper()
	h.write(name, content)
	o := h.run(append([]string{"import", name}, flags...)...)
	if o.status != 0 {
		h.t.Fatalf("importing %s: %+v", name, o)
	}
	return o.stderr
}

// costs makes a table of rows like "12-01,1.25".
func costs(rows ...string) string { return "date,cost\n2026-" + strings.Join(rows, "\n2026-") + "\n" }

func TestAFileThatComesAgain(t *testing.T) {
	t.Parallel()
	month := costs("12-01,1", "12-02,2", "12-03,4")
	for name, c := range map[string]struct {
		first, second, secondName string
		want, undone              float64
	}{
		"its only row mended":      {first: costs("12-01,12500"), second: costs("12-01,1.25"), want: 1.25},
		"every row mended":         {first: month, second: costs("12-01,0.1", "12-02,0.2", "12-03,0.4"), want: 0.7},
		"a row deleted":            {first: month, second: costs("12-01,1", "12-03,4"), want: 5},
		"its last row deleted":     {first: month, second: costs("12-01,1", "12-02,2"), want: 3},
		"a date mended":            {first: costs("12-01,1", "12-02,2", "01-03,4"), second: month, want: 7},
		"one more column":          {first: month, second: "date,agent,cost\n2026-12-01,a,1\n2026-12-02,b,2\n2026-12-03,a,4\n", want: 7},
		"ids added":                {first: month, second: "id,date,cost\na,2026-12-01,1\nb,2026-12-02,2\nc,2026-12-03,4\n", want: 7},
		"a model mended":           {first: "date,model,cost\n2026-12-01,gtp-5,3\n", second: "date,model,cost\n2026-12-01,gpt-5,3\n", want: 3},
		"the next period":          {first: month, second: costs("12-04,1", "12-05,2", "12-06,4"), want: 14, undone: 7},
		"a window that moved on":   {first: month, second: costs("12-02,2", "12-03,5", "12-04,8"), want: 16, undone: 7},
		"a part of the period":     {first: month, second: costs("12-02,2"), want: 7, undone: 7},
		"another team's":           {first: "date,project,cost\n2026-12-01,a,1\n", second: "date,project,cost\n2026-12-01,b,2\n", want: 3, undone: 1},
		"other calls":              {first: "id,date,cost\na,2026-12-01,1\n", second: "id,date,cost\nb,2026-12-01,1\n", want: 2, undone: 1},
		"a mended copy":            {first: month, second: costs("12-01,1", "12-02,20", "12-03,4"), secondName: "copy.csv", want: 25, undone: 7},
		"another file of the days": {first: month, second: costs("12-01,10", "12-02,20", "12-03,40"), secondName: "other.csv", want: 77, undone: 7},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.imports("usage.csv", c.first)
			if c.secondName == "" {
				c.secondName = "usage.csv"
			}
			for range 2 {
				h.imports(c.secondName, c.second)
				wantUSD(t, "the bill", h.total().Cost, c.want)
			}
			h.ok("import", "--undo", c.secondName)
			wantUSD(t, "the bill after an undo", h.total().Cost, c.undone)
			h.ok("check")
		})
	}
}

func TestOtherFlagsReplaceAnImport(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const table = "run_id,date,cost\nr,01/02/2026,1\n"
	h.imports("t.csv", table, "--date-order", "dmy", "--set", "agent=wrong")
	wantText(t, h.imports("t.csv", table, "--date-order", "mdy"), "took out 1 row")
	if days, agents := h.by("day"), h.by("agent"); len(days) != 1 || days["2026-01-02"].Cost != 1 || agents["wrong"].Cost != 0 {
		t.Errorf("the days are %+v, and the agents %+v", days, agents)
	}
}

func TestUndoLeavesWhatWasThere(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	wantText(t, h.run("import", "--undo").stderr, "nothing to undo")
	h.write(".claude/projects/p/s1.jsonl", `{"type":"assistant","sessionId":"s1","timestamp":"2098-09-01T10:00:00Z","requestId":"req_1","message":`+
		`{"id":"msg_1","model":"claude-sonnet-4-6","stop_reason":"end_turn","usage":{"input_tokens":1000,"output_tokens":100}}}`+"\n")
	h.ok("credits", "add", "--usd", "100")
	h.ok("budgets", "set", "all", "--limit", "50", "--per", "month")
	state := func() string {
		var credits struct {
			Balance float64 `json:"available_usd"`
		}
		h.json(&credits, "credits")
		if credits.Balance == 0 {
			t.Fatal("the credits have no balance")
		}
		return h.ok("report", "--by", "run,source", "--json") + h.ok("runs", "--json") + strings.Repeat("$", int(credits.Balance))
	}
	before := state()

	h.imports("t.csv", "id,run_id,parent,date,cost,status\nreq_1,a,,2098-09-01 10:00,3,\nc2,b,top,2098-09-01 10:00,40,\n,failed,,2098-09-01 10:00,,error\n")
	wantUSD(t, "the log's call at the amount billed, and one more", h.total().Cost, 43)
	wantText(t, h.run("import", "--undo", "other.csv").stderr, "nothing was undone")
	wantText(t, h.ok("import", "--undo"), "2 rows", "from $43.00")
	wantSame(t, "the bill, the runs and the credits", state(), before)
	h.ok("check")
}

func TestACorrectionUnderAnotherNameIsPointedOut(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.imports("costs.csv", costs("12-01,12500"))
	wantText(t, h.imports("mended.csv", costs("12-01,1.25")), "both count", "gasto import --undo")
	h.ok("import", "--undo", "costs.csv")
	wantUSD(t, "the bill", h.total().Cost, 1.25)
}

func TestCursorsLastRequestGrows(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const header = "Date,Model,Input (w/ Cache Write),Input (w/o Cache Write),Cost\n"
	h.imports("monday.csv", header+"2026-12-01T10:02:07.100Z,auto,0,1000,0.06\n")
	h.imports("tuesday.csv", header+"2026-12-02T09:00:01.300Z,auto,0,700,0.04\n2026-12-01T10:02:07.100Z,auto,0,5000,0.15\n")
	wantUSD(t, "the bill", h.total().Cost, 0.19)
}

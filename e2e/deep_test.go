package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestADeepChainHasItsTrueDepthsAndCosts(t *testing.T) {
	const length = 1500
	h := newHome(t)
	var table strings.Builder
	table.WriteString("id,run_id,parent_run_id,timestamp,model,input_tokens,output_tokens\n")
	parent := ""
	for i := range length {
		run := fmt.Sprintf("r%04d", i)
		fmt.Fprintf(&table, "c%d,%s,%s,2026-03-01T10:00:00Z,claude-haiku-4-5,10000,0\n", i, run, parent) // a cent
		parent = run
	}
	h.write("chain.csv", table.String())
	h.ok("import", "chain.csv")

	for _, args := range [][]string{{"runs", "r0000"}, {"runs", "--sort", "cost"}} {
		var list struct {
			Runs []struct {
				Depth    int
				TreeCost float64 `json:"tree_cost_usd"`
			}
		}
		h.json(&list, args...)
		if len(list.Runs) != length {
			t.Fatalf("%v lists %d runs, want %d", args, len(list.Runs), length)
		}
		for i, run := range list.Runs {
			if want := float64(length-i) / 100; run.Depth != i || run.TreeCost != want {
				t.Fatalf("%v: run %d is %+v, want a tree of $%v", args, i, run, want)
			}
		}
	}
	wantText(t, h.ok("why", "r0000", "--json"), "a chain of as many as 1499 agents")
	wantText(t, h.ok("why", "--json"), "a chain of as many as 1499 agents")

	text := h.ok("runs", "r0000")
	wantText(t, text, "$15.00 in 1,500 runs", "depth 1499 · child of r1498")
	if perRun := len(text) / length; perRun > 500 {
		t.Errorf("the tree takes %d bytes for each run", perRun)
	}
}

package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

// drawDetails writes the details of a tree's top run, which the tree itself leaves out.
func drawDetails(out *tty.Screen, run ledger.FullRun) {
	const labelWidth = 14
	field := func(label string, lines ...string) {
		for _, text := range lines {
			for _, line := range tty.Wrap(strings.Fields(text), " ", out.Width()-labelWidth) {
				out.Line(tty.Dim.Of(tty.Fit(label, labelWidth)), tty.Plain.Of(line))
				label = ""
			}
		}
	}
	t := run.Tokens
	field("tokens", fmt.Sprintf("%s input, %s read from the cache, %s written to it, %s output",
		spend.Commas(t.Input), spend.Commas(t.CacheRead), spend.Commas(t.CacheWrite), spend.Commas(t.Output)))
	field("web searches", extraText(run.WebSearches))
	field("images", extraText(run.Images))
	field("task", run.Task)
	field("user", run.User)
	field("instructions", run.Instructions)
	if run.Depth > 0 {
		field("depth", fmt.Sprint(run.Depth))
	}
	field("estimate", estimateText(run))
	if run.Reserve > 0 {
		field("reserve", run.Reserve.String())
	}
	field("limits", limitsText(run.Limits))
	field("error", strings.TrimSuffix(run.ErrorCode+": "+run.ErrorMessage, ": "))
	field("escalated to", run.EscalatedTo)
	field("history", mapped(run.History, changeText)...)
	field("approvals", mapped(run.Approvals, func(approval ledger.Approval) string {
		return fmt.Sprintf("%s, %s: %s", approval.ID, decisionText(approval), approval.Reason)
	})...)
	scores := mapped(run.Rounds, func(round spend.Round) string { return fmt.Sprint(round.Score) })
	field("rounds", strings.Join(scores, " → "))
	drawStop(out, run.ID, run.Stop)
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	all := make([]To, len(items))
	for i, item := range items {
		all[i] = convert(item)
	}
	return all
}

func extraText(e ledger.Extra) string {
	switch {
	case e.Count == 0:
		return ""
	case e.Cost == nil:
		return spend.Commas(e.Count) + ", with no price of their own"
	}
	return spend.Commas(e.Count) + ", for " + e.Cost.String()
}

func estimateText(run ledger.FullRun) string {
	if run.Estimate == nil {
		return ""
	}
	outcome := "so far"
	if run.State.Ended() {
		outcome = "in the end"
	}
	from := map[string]string{"caller": "its caller", "history": "the agent's history"}[run.EstimatedBy]
	return fmt.Sprintf("%s from %s, against %s %s", run.Estimate, from, run.TreeCost, outcome)
}

func changeText(c ledger.StateChange) string {
	text := c.At.Format("2 Jan 15:04:05 ") + string(c.State)
	if c.To != "" {
		text += " to " + c.To
	}
	if c.ErrorCode != "" {
		text += " (" + c.ErrorCode + ")"
	}
	return strings.TrimSuffix(text+": "+c.Message, ": ")
}

// waitText says for how long a run has waited, if it waits.
func waitText(run report.Run) string {
	if run.WaitingSince.IsZero() {
		return ""
	}
	text := " for " + phrase.Duration(time.Since(run.WaitingSince))
	if run.Overdue {
		text += ", too long"
	}
	return text
}

func drawEstimates(out *tty.Screen, all report.Estimates) {
	if len(all.Agents) == 0 {
		paragraph(out, "No run with an estimate has succeeded yet. "+
			"A run gets one when the API or `gasto runs start` starts it.")
		return
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "agent"}, {Title: "runs", Number: true}, {Title: "from history", Number: true, DropOrder: 1},
		{Title: "estimated", Number: true}, {Title: "cost", Number: true},
		{Title: "median error", Number: true}, {Title: "over estimate", Number: true},
	}}
	for _, row := range all.Agents {
		medianError := ""
		if row.MedianError != nil {
			medianError = fmt.Sprintf("%.0f%%", 100**row.MedianError)
		}
		table.Row(valueCell(row.Agent), number(row.Runs), number(row.FromHistory),
			dollars(row.Estimate), dollars(row.Cost), tty.Plain.Of(medianError), number(row.Over))
	}
	out.Table(&table)
	out.Line()
	footnote(out, "Of the runs that succeeded, each with its children. An error is a share of the run's cost.")
}

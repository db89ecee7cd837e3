package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/spend"
)

// complete tells shells how to complete a flag that the command has.
func complete(cmd *cobra.Command, flag string, how cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, how))
}

// oneOf completes a flag with fixed choices.
func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// completeDimensions completes the last item of a comma-separated list.
func completeDimensions(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, name := range report.Dimensions() {
		if !slices.Contains(strings.Split(before, ","), name) {
			choices = append(choices, before+name)
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func completeCondition(*cobra.Command, []string, string) (choices []string, _ cobra.ShellCompDirective) {
	for _, name := range report.Dimensions() {
		choices = append(choices, name+"=")
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeRun offers the latest runs that are stored, and reads no logs.
func (a *app) completeRun(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	q, err := report.Filter{}.Query(spend.DefaultWorkspace, time.Now())
	if len(args) > 0 || err != nil || hasTeam() || a.open(cmd.Context()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if typed != "" {
		q.Where["run"] = []string{typed}
	}
	// A shell has nowhere to show an error.
	list, _ := a.Reader.ListRuns(cmd.Context(), q, report.RunListOptions{Page: report.Page{Limit: defaultRunsShown}})
	var choices []string
	for _, run := range list.Runs {
		// Some shells expand what they are offered.
		if !strings.ContainsAny(run.ID, "$`\\\"' ") {
			choices = append(choices, run.ID)
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

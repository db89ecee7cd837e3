package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).limitsCommand) }

// limitMeaning says what a limit bounds, with the name of its flag's value in
// back quotes.
func limitMeaning(kind limit.Kind) string {
	return map[limit.Kind]string{
		limit.MaxCost:       "`dollars` for a run and all below it",
		limit.MaxCalls:      "`calls` by a run and all below it",
		limit.MaxDuration:   "`time` from a run's start",
		limit.MaxDepth:      "`levels` of delegation",
		limit.MaxContext:    "`tokens` in one prompt",
		limit.MaxLoop:       "`repeats` of the same actions with the same results",
		limit.MaxUnattended: "`calls` since a person last spoke",
		limit.MaxRounds:     "`rounds` of a run that iterates",
	}[kind]
}

// limitFlags holds the changes to limits that a command line asks for.
type limitFlags struct {
	set     limit.Limits
	onLimit string
	unset   []limit.Kind
}

func (f *limitFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.set.Max = map[limit.Kind]int64{}
	for _, kind := range limit.Kinds {
		flags.Func("max-"+string(kind), "the most "+limitMeaning(kind), func(text string) (err error) {
			if text == "default" {
				delete(f.set.Max, kind)
				f.unset = append(f.unset, kind)
				return nil
			}
			f.set.Max[kind], err = kind.Parse(text)
			return err
		})
	}
	flags.Func("on-limit", "`what` a limit does to its run: stop it, or pause it for approval (default stop)", func(text string) error {
		if text != "stop" && text != "pause" {
			return errors.New("use stop or pause")
		}
		f.onLimit = text
		f.set.Pause = text == "pause"
		return nil
	})
	flags.Func("target-score", "the `score` at which a run that iterates is told to stop", func(text string) (err error) {
		f.unset = append(f.unset, limit.TargetMet) // a score of 0 only takes the setting away
		if f.set.TargetScore, err = strconv.ParseFloat(text, 64); err != nil {
			return errors.New("use a number, such as 0.85")
		}
		return nil
	})
}

func (f *limitFlags) apply(l *limit.Limits) { *l = l.With(f.set) }

func (a *app) limitsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "limits",
		Short: "Show, set and lift the limits on runs",
		Long: `A limit stops a run, or pauses it for approval. With none set, gasto stops a loop,
delegation deeper than 5, and 2,000 calls since a person last spoke.`,
		Args: cobra.NoArgs,
		RunE: a.inLedger(func(ctx context.Context, _ []string) error { return a.showLimits(a.answers().Limits(ctx, a.workspace)) }),
	}
	a.addWorkspaceFlag(cmd)
	cmd.AddCommand(a.setLimitsCommand(), a.liftCommand())
	return cmd
}

func (a *app) setLimitsCommand() *cobra.Command {
	var limits limitFlags
	var conditions []string
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Set limits on all runs, or on those that match a filter",
		Long: `Changes the limits that are given, and no others. The value none turns a limit off,
and default takes the setting away. A rule with more conditions wins over one with fewer.`,
		Example: `  gasto limits set --max-cost 20 --max-duration 4h
  gasto limits set --where agent=researcher --max-cost 2 --on-limit pause`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.inLedger(func(ctx context.Context, _ []string) error {
			if limits.set.Empty() && limits.onLimit == "" && limits.unset == nil {
				return usageError("give a limit to set, such as --max-cost 5")
			}
			if err := limits.set.Check(); err != nil {
				return exitError{exitUsage, err}
			}
			change := limit.RuleChange{Where: conditions, Limits: limits.set.Stated(), Default: limits.unset}
			change.Limits.OnLimit = limits.onLimit
			return a.showLimits(a.orders().ChangeLimits(ctx, a.workspace, change))
		}),
	}
	cmd.Flags().StringArrayVar(&conditions, "where", nil, "only runs with this `DIM=VALUE` or DIM!=VALUE")
	limits.addTo(cmd)
	return cmd
}

func (a *app) liftCommand() *cobra.Command {
	var flags limitFlags
	cmd := a.runCommand("lift RUN", "Set limits on one run, and let it go on; RUN is any unique start of an id", func(ctx context.Context, prefix string) error {
		var limits limit.Limits
		flags.apply(&limits)
		return a.showStanding(a.orders().LiftRun(ctx, a.workspace, prefix, limits))
	})
	cmd.Example = "  gasto limits lift 64b94d5e --max-cost 10\n  gasto limits lift nightly-42 --max-loop none"
	flags.addTo(cmd)
	return cmd
}

func (a *app) showLimits(all ledger.Limits, err error) error {
	a.warnOf(all.Warnings)
	if err != nil {
		return err
	} else if a.json {
		return a.writeJSON(all)
	}
	inForce := all.InForce.Limits()
	table := tty.Table{Columns: []tty.Column{{Title: "limit", Exact: true}, {Title: "in force", Number: true}, {Title: "bounds", Spare: 1}}}
	for _, kind := range limit.Kinds {
		value := tty.Dim.Of("none")
		if most, set := inForce.Max[kind]; set {
			value = tty.Bold.Of(limitText(kind, most))
		}
		table.Row(tty.Plain.Of("--max-"+string(kind)), value, tty.Dim.Of(strings.ReplaceAll(limitMeaning(kind), "`", "")))
	}
	a.out.Table(&table)
	a.out.Line()
	for _, rule := range all.Rules {
		a.out.Paragraph("", tty.Plain.Sprintf("Set for %s: %s.", cmp.Or(strings.Join(rule.Where, " "), "every run"), limitsText(rule.Limits)))
		if rule.Broken != "" {
			a.out.Paragraph("  ", tty.Danger.Sprintf("This rule is broken: %s. Set its limits to default to remove it.", rule.Broken))
		}
	}
	a.out.Paragraph("", tty.Dim.Sprintf("%s changes them, and %s lets one run go on.", a.hint("limits set"), a.hint("limits lift", "RUN")))
	return nil
}

func limitText(kind limit.Kind, value int64) string {
	switch {
	case value == limit.None || kind == limit.MaxDuration:
		return kind.Format(value)
	case kind == limit.MaxCost:
		return spend.Money(value).String()
	}
	return spend.Commas(value)
}

func limitsText(stated limit.Stated) string {
	var parts []string
	limits := stated.Limits()
	for _, kind := range limit.Kinds {
		if value, set := limits.Max[kind]; set {
			parts = append(parts, string(kind)+" "+limitText(kind, value))
		}
	}
	if limits.TargetScore != 0 {
		parts = append(parts, fmt.Sprint("target score ", limits.TargetScore))
	}
	if limits.Pause {
		parts = append(parts, "pausing at a limit")
	}
	return strings.Join(parts, ", ")
}

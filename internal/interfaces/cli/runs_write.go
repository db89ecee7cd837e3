package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/spend"
)

// runCommands returns the commands with which a script declares a run and
// reports on it, as a program does through the API.
func (a *app) runCommands() []*cobra.Command {
	return []*cobra.Command{
		a.startRunCommand(), a.reportCallCommand(), a.reportToolCommand(), a.reportRoundCommand(),
		a.changeStateCommand(), a.renewCommand(), a.finishRunCommand(), a.cancelRunCommand(),
	}
}

// runCommand makes a command whose one argument is a run.
func (a *app) runCommand(use, short string, run func(ctx context.Context, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeRun,
		RunE: a.inLedger(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	}
}

func (a *app) startRunCommand() *cobra.Command {
	var s ledger.Start
	var labels []string
	var limits limitFlags
	cmd := a.runCommand("start ID", "Start a run, and reserve its estimate", func(ctx context.Context, id string) error {
		s.ID, s.Attributes = id, map[string]string{}
		for _, label := range labels {
			name, value, _ := strings.Cut(label, "=")
			if value == "" || s.Attributes[name] != "" {
				return usageError("%q is not a label, or is given twice; write it like team=platform", label)
			}
			s.Attributes[name] = value
		}
		limits.apply(&s.Limits)
		return a.showProgress(a.orders().StartRun(ctx, a.owner(), s))
	})
	cmd.Long = "Starts a run. This and the commands that report on a run exit with the status 4\nonce it may not go on."
	cmd.Example = "  gasto runs start nightly-42 --agent indexer --trigger schedule --estimate 0.40 --max-cost 1"
	flags := cmd.Flags()
	flags.StringVar(&s.Labels[spend.Agent], "agent", "", "the `name` of the agent")
	flags.StringVar((*string)(&s.Trigger), "trigger", "", "`what` started it: chat, automation, task, schedule, event, delegation or tool_call")
	flags.Var(moneyFlag{&s.Estimate}, "estimate", "what it should cost (default: from the agent's history)")
	flags.StringVar(&s.Parent, "parent", "", "the `run` that delegated it")
	flags.StringVar(&s.Labels[spend.Instructions], "instructions", "", "the `version` of the agent's instructions")
	flags.StringArrayVar(&labels, "label", nil, "a `DIM=VALUE` for its spend, such as project, user, task or team")
	flags.BoolVar(&s.Queued, "queued", false, "reserve nothing until its state changes to running")
	flags.DurationVar(&s.Lease, "lease", ledger.DefaultLease, "the `time` of silence that closes it")
	flags.DurationVar(&s.WaitAlert, "wait-alert", ledger.DefaultWaitAlert, "the `time` of waiting that raises an alert")
	limits.addTo(cmd)
	return cmd
}

const retryUsage = "an `id` that is unique in the run, which makes a retry safe"

func (a *app) reportCallCommand() *cobra.Command {
	var c ledger.CallReport
	var uncached int64
	cmd := a.runCommand("call RUN", "Record a call that a run has made", func(ctx context.Context, id string) error {
		c.ID = cmp.Or(c.ID, rand.Text())
		c.Usage.Input += uncached
		c.InputUncached = uncached != 0
		return a.showProgress(a.orders().ReportCall(ctx, a.owner(), id, c))
	})
	cmd.Example = `  gasto runs call nightly-42 --model gpt-5 --usage "$(jq .usage answer.json)"
  gasto runs call nightly-42 --model claude-haiku-4-5 --input 1200 --output 300`
	flags := cmd.Flags()
	flags.StringVar(&c.ID, "id", "", retryUsage)
	flags.StringVar(&c.Model, "model", "", "the `name` of the model")
	flags.Func("usage", "the usage object of the provider's answer, as `JSON`, in the place of the counts of tokens", func(text string) error {
		return json.Unmarshal([]byte(text), &c.ProviderUsage)
	})
	flags.Int64Var(&uncached, "uncached-input", 0, "the input `tokens` that were neither read from the cache nor written to it")
	flags.Int64Var(&c.Usage.Input, "input", 0, "the same `tokens`; where they may hold the cached ones, the call is an estimate")
	cmd.MarkFlagsMutuallyExclusive("input", "uncached-input")
	flags.Int64Var(&c.Usage.CacheRead, "cache-read", 0, "the `tokens` read from the cache")
	flags.Int64Var(&c.Usage.CacheWrite5m, "cache-write", 0, "the `tokens` written to the five-minute cache")
	flags.Int64Var(&c.Usage.CacheWrite1h, "cache-write-1h", 0, "the `tokens` written to the one-hour cache")
	flags.Int64Var(&c.Usage.Output, "output", 0, "the output `tokens`, with the reasoning")
	flags.Int64Var(&c.Usage.WebSearches, "web-searches", 0, "the `number` of web searches")
	flags.Int64Var(&c.Usage.Images, "images", 0, "the `number` of images made")
	flags.Func("detail", `other counts, as JSON like {"audio_input_tokens": 900, "file_searches": 1}`, func(text string) error {
		return json.Unmarshal([]byte(text), &c.Usage.Detail)
	})
	flags.Var(moneyFlag{&c.Billed}, "cost", "the amount billed, in the place of gasto's own price")
	return cmd
}

func (a *app) reportToolCommand() *cobra.Command {
	var t spend.ToolReport
	var useID, arguments, result string
	cmd := a.runCommand("tool RUN --name NAME", "Record a run's use of a tool", func(ctx context.Context, id string) error {
		t.Arguments, t.Result = ledger.Digest(arguments), ledger.Digest(result)
		return a.showProgress(a.orders().ReportTool(ctx, a.owner(), id, cmp.Or(useID, rand.Text()), t))
	})
	flags := cmd.Flags()
	flags.StringVar(&useID, "id", "", retryUsage)
	flags.StringVar(&t.Name, "name", "", "the `name` of the tool")
	flags.BoolVar(&t.Failed, "failed", false, "it failed")
	flags.BoolVar(&t.Waits, "waits", false, "it waits for something, so its repeats are no loop")
	flags.StringVar(&arguments, "arguments-digest", "", "any `text` that is the same for the same arguments; only its hash is kept")
	flags.StringVar(&result, "result-digest", "", "such a `text` for the result; with both, a loop can be stopped")
	flags.Var(moneyFlag{&t.Cost}, "cost", "its fee, if it is billed by the use")
	return cmd
}

func (a *app) reportRoundCommand() *cobra.Command {
	var number int64
	var score float64
	cmd := a.runCommand("round RUN --number N --score S", "Record a round's score, and learn whether to go round again", func(ctx context.Context, id string) error {
		return a.showProgress(a.orders().ScoreRound(ctx, a.owner(), id, number, score))
	})
	cmd.Flags().Int64Var(&number, "number", 0, "the `number` of the round, from 1")
	cmd.Flags().Float64Var(&score, "score", 0, "its `score`")
	cobra.CheckErr(cmd.MarkFlagRequired("score"))
	return cmd
}

func (a *app) changeStateCommand() *cobra.Command {
	var c spend.Change
	cmd := &cobra.Command{
		Use: "state RUN STATE", Short: "Change a run's state", Args: cobra.ExactArgs(2), ValidArgsFunction: a.completeRun,
		Example: "  gasto runs state nightly-42 escalated --to on-call",
		RunE: a.inLedger(func(ctx context.Context, args []string) error {
			c.State = spend.State(args[1])
			return a.showStanding(a.orders().ChangeState(ctx, a.owner(), args[0], "", c))
		}),
	}
	cmd.Flags().StringVar(&c.To, "to", "", "`whom` it is escalated to")
	cmd.Flags().StringVar(&c.ErrorCode, "error", "", "the `code` with which it failed")
	cmd.Flags().StringVar(&c.Message, "message", "", "a line of `text` that says why")
	return cmd
}

func (a *app) renewCommand() *cobra.Command {
	return a.runCommand("renew RUN", "Renew a run's lease, and ask whether it may go on", func(ctx context.Context, id string) error {
		return a.showProgress(a.orders().Renew(ctx, a.owner(), id))
	})
}

func (a *app) finishRunCommand() *cobra.Command {
	var code, message string
	cmd := a.runCommand("finish RUN", "End a run, and free what is left of its reserve", func(ctx context.Context, id string) error {
		return a.showStanding(a.orders().Finish(ctx, a.owner(), id, code, message))
	})
	cmd.Flags().StringVar(&code, "error", "", "the `code` with which it failed; without one it has succeeded")
	cmd.Flags().StringVar(&message, "message", "", "a line of `text` that says why")
	return cmd
}

func (a *app) cancelRunCommand() *cobra.Command {
	var message string
	cmd := a.runCommand("cancel RUN", "Cancel a run and all below it; RUN is any unique start of an id", func(ctx context.Context, prefix string) error {
		return a.showStanding(a.orders().CancelRun(ctx, a.workspace, prefix, message))
	})
	cmd.Flags().StringVar(&message, "message", "", "a line of `text` that says why")
	return cmd
}

package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/service"
	"github.com/gasto-dev/gasto/internal/spend"
)

// progressCommands returns the commands with which a script declares a run and
// reports on it, as a program does through the API.
func progressCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		startRunCommand(a), reportCallCommand(a), reportToolCommand(a), reportRoundCommand(a),
		changeStateCommand(a), renewCommand(a), finishRunCommand(a), cancelRunCommand(a),
	}
}

// forRun pairs a run's id with the body of a request.
func forRun[Body any](run string, body Body) service.ForRun[Body] {
	return service.ForRun[Body]{Run: run, Body: body}
}

func startRunCommand(a *app) *cobra.Command {
	var b service.StartBody
	var labels []string
	var limits limitFlags
	var lease, waitAlert time.Duration
	cmd := runCommand(a, &cobra.Command{
		Use:     "start ID",
		Short:   "Start a run, and reserve its estimate",
		Long:    "Starts a run. This and the commands that report on a run exit with the status 4\nonce it may not go on.",
		Example: "  gasto runs start nightly-42 --agent indexer --trigger schedule --estimate 0.40 --max-cost 1",
	}, func(ctx context.Context, args []string) error {
		b.Attributes = map[string]string{}
		for _, label := range labels {
			name, value, _ := strings.Cut(label, "=")
			if value == "" || b.Attributes[name] != "" {
				return usageError("%q is not a label, or is given twice; write it like team=platform", label)
			}
			b.Attributes[name] = value
		}
		b.ID = args[0]
		b.Limits = limits.set.Stated()
		b.LeaseMillis = nonZeroMillis(lease)
		b.WaitAlertMillis = nonZeroMillis(waitAlert)
		return a.showProgress(call(ctx, a, service.StartRun, service.WithBody[service.StartBody]{Body: b}))
	})
	flags := cmd.Flags()
	flags.StringVar(&b.Agent, "agent", "", "the `name` of the agent")
	flags.StringVar((*string)(&b.Trigger), "trigger", "",
		"`what` started it: chat, automation, task, schedule, event, delegation or tool_call")
	flags.Var(moneyFlag{&b.Estimate}, "estimate", "what it should cost (default: from the agent's history)")
	flags.StringVar(&b.Parent, "parent", "", "the `run` that delegated it")
	flags.StringVar(&b.Instructions, "instructions", "", "the `version` of the agent's instructions")
	flags.StringArrayVar(&labels, "label", nil, "a `DIM=VALUE` for its spend, such as project, user, task or team")
	flags.BoolVar(&b.Queued, "queued", false, "reserve nothing until its state changes to running")
	flags.DurationVar(&lease, "lease", ledger.DefaultLease, "the `time` of silence that closes it")
	flags.DurationVar(&waitAlert, "wait-alert", ledger.DefaultWaitAlert, "the `time` of waiting that raises an alert")
	limits.addTo(cmd)
	return cmd
}

const (
	retryUsage   = "an `id` that is unique in the run, which makes a retry safe"
	messageUsage = "a line of `text` that says why"
)

func reportCallCommand(a *app) *cobra.Command {
	var b service.CallBody
	cmd := runCommand(a, &cobra.Command{
		Use:   "call RUN",
		Short: "Record a call that a run has made",
		Example: `  gasto runs call nightly-42 --model gpt-5 --usage "$(jq .usage answer.json)"
  gasto runs call nightly-42 --model claude-haiku-4-5 --input 1200 --output 300`,
	}, func(ctx context.Context, args []string) error {
		b.ID = cmp.Or(b.ID, rand.Text())
		return a.showProgress(call(ctx, a, service.ReportCall, forRun(args[0], b)))
	})
	decodeInto := func(value any) func(string) error {
		return func(text string) error { return json.Unmarshal([]byte(text), value) }
	}
	flags := cmd.Flags()
	flags.StringVar(&b.ID, "id", "", retryUsage)
	flags.StringVar(&b.Model, "model", "", "the `name` of the model")
	flags.Func("usage", "the usage object of the provider's answer, as `JSON`, in the place of the counts of tokens",
		decodeInto(&b.Usage))
	flags.Int64Var(&b.UncachedInput, "uncached-input", 0,
		"the input `tokens` that were neither read from the cache nor written to it")
	flags.Int64Var(&b.Input, "input", 0, "the same `tokens`; where they may hold the cached ones, the call is an estimate")
	cmd.MarkFlagsMutuallyExclusive("input", "uncached-input")
	flags.Int64Var(&b.CacheRead, "cache-read", 0, "the `tokens` read from the cache")
	flags.Int64Var(&b.CacheWrite, "cache-write", 0, "the `tokens` written to the five-minute cache")
	flags.Int64Var(&b.CacheWrite1h, "cache-write-1h", 0, "the `tokens` written to the one-hour cache")
	flags.Int64Var(&b.Output, "output", 0, "the output `tokens`, with the reasoning")
	flags.Int64Var(&b.WebSearches, "web-searches", 0, "the `number` of web searches")
	flags.Int64Var(&b.Images, "images", 0, "the `number` of images made")
	flags.Func("detail", `other counts, as JSON like {"audio_input_tokens": 900, "file_searches": 1}`,
		decodeInto(&b.Detail))
	flags.Var(moneyFlag{&b.Cost}, "cost", "the amount billed, in the place of gasto's own price")
	return cmd
}

func reportToolCommand(a *app) *cobra.Command {
	var b service.ToolBody
	cmd := runCommand(a, &cobra.Command{
		Use: "tool RUN --name NAME", Short: "Record a run's use of a tool",
	}, func(ctx context.Context, args []string) error {
		b.ID = cmp.Or(b.ID, rand.Text())
		return a.showProgress(call(ctx, a, service.ReportTool, service.ToolRequest{Run: args[0], Body: b}))
	})
	flags := cmd.Flags()
	flags.StringVar(&b.ID, "id", "", retryUsage)
	flags.StringVar(&b.Name, "name", "", "the `name` of the tool")
	flags.BoolVar(&b.Failed, "failed", false, "it failed")
	flags.BoolVar(&b.Waits, "waits", false, "it waits for something, so its repeats are no loop")
	flags.StringVar(&b.Arguments, "arguments-digest", "",
		"any `text` that is the same for the same arguments; only its hash is kept")
	flags.StringVar(&b.Result, "result-digest", "", "such a `text` for the result; with both, a loop can be stopped")
	flags.Var(moneyFlag{&b.Cost}, "cost", "its fee, if it is billed by the use")
	return cmd
}

func reportRoundCommand(a *app) *cobra.Command {
	var b service.RoundBody
	cmd := runCommand(a, &cobra.Command{
		Use: "round RUN --number N --score S", Short: "Record a round's score, and learn whether to go round again",
	}, func(ctx context.Context, args []string) error {
		return a.showProgress(call(ctx, a, service.ReportRound, forRun(args[0], b)))
	})
	cmd.Flags().Int64Var(&b.Number, "number", 0, "the `number` of the round, from 1")
	cmd.Flags().Float64Var(&b.Score, "score", 0, "its `score`")
	cobra.CheckErr(cmd.MarkFlagRequired("score"))
	return cmd
}

func changeStateCommand(a *app) *cobra.Command {
	var b service.StateBody
	cmd := runCommand(a, &cobra.Command{
		Use: "state RUN STATE", Short: "Change a run's state", Args: cobra.ExactArgs(2),
		Example: "  gasto runs state nightly-42 escalated --to on-call",
	}, func(ctx context.Context, args []string) error {
		b.State = spend.State(args[1])
		return a.showStanding(call(ctx, a, service.ChangeState, forRun(args[0], b)))
	})
	cmd.Flags().StringVar(&b.To, "to", "", "`whom` it is escalated to")
	cmd.Flags().StringVar(&b.ErrorCode, "error", "", "the `code` with which it failed")
	cmd.Flags().StringVar(&b.Message, "message", "", messageUsage)
	return cmd
}

func renewCommand(a *app) *cobra.Command {
	return runCommand(a, &cobra.Command{
		Use: "renew RUN", Short: "Renew a run's lease, and ask whether it may go on",
	}, func(ctx context.Context, args []string) error {
		return a.showProgress(call(ctx, a, service.RenewLease, service.RunID{Run: args[0]}))
	})
}

func finishRunCommand(a *app) *cobra.Command {
	var b service.FinishBody
	cmd := runCommand(a, &cobra.Command{
		Use: "finish RUN", Short: "End a run, and free what is left of its reserve",
	}, func(ctx context.Context, args []string) error {
		return a.showStanding(call(ctx, a, service.FinishRun, forRun(args[0], &b)))
	})
	cmd.Flags().StringVar(&b.ErrorCode, "error", "", "the `code` with which it failed; without one it has succeeded")
	cmd.Flags().StringVar(&b.Message, "message", "", messageUsage)
	return cmd
}

func cancelRunCommand(a *app) *cobra.Command {
	var message string
	cmd := runCommand(a, &cobra.Command{
		Use: "cancel RUN", Short: "Cancel a run and all below it; RUN is any unique start of an id",
	}, func(ctx context.Context, args []string) error {
		if a.server != nil {
			return a.showStanding(a.server.CancelRunByPrefix(ctx, args[0], message))
		}
		return a.showStanding(a.env().CancelRunByPrefix(ctx, args[0], message))
	})
	cmd.Flags().StringVar(&message, "message", "", messageUsage)
	return cmd
}

// nonZeroMillis rounds only a zero duration to zero, which asks for the default.
func nonZeroMillis(d time.Duration) int64 { return cmp.Or(d.Milliseconds(), int64(cmp.Compare(d, 0))) }

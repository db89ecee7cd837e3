package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*api).progressRoutes) }

// refusedError is the answer to a run that may not start or go on.
type refusedError struct {
	huma.ErrorModel
	GoOn bool           `json:"go_on"`
	Stop *limit.Refusal `json:"stop"`
}

func refused(refusal *limit.Refusal, conflict bool) error {
	status := http.StatusPaymentRequired
	if conflict || refusal.Limit == limit.RunState {
		status = http.StatusConflict
	}
	return &refusedError{ErrorModel: huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: refusal.Error()}, Stop: refusal}
}

// StartBody declares a run.
type StartBody struct {
	ID       string        `json:"id" doc:"Chosen by the caller, so that a retry is safe"`
	Agent    string        `json:"agent,omitempty"`
	Trigger  spend.Trigger `json:"trigger,omitempty" enum:"chat,automation,task,schedule,event,delegation,tool_call"`
	Estimate *spend.Money  `json:"estimate_usd,omitempty" doc:"Reserved until the run ends; from the agent's history by default"`
	Parent   string        `json:"parent,omitempty" doc:"The id of the run that delegated this one"`

	Task         string            `json:"task,omitempty"`
	User         string            `json:"user,omitempty"`
	Project      string            `json:"project,omitempty"`
	Instructions string            `json:"instructions,omitempty" doc:"The version of the agent's instructions, such as a hash; never their text"`
	Attributes   map[string]string `json:"attributes,omitempty" maxProperties:"32" doc:"Labels of your own, such as a team"`

	Queued          bool         `json:"queued,omitempty" doc:"Reserve nothing until the run's state changes to running"`
	LeaseMillis     int64        `json:"lease_ms,omitempty" minimum:"0" maximum:"2592000000" doc:"The silence that closes the run; 15 minutes by default"`
	WaitAlertMillis int64        `json:"wait_alert_ms,omitempty" minimum:"0" maximum:"2592000000" doc:"The wait that raises an alert; an hour by default"`
	Limits          limit.Stated `json:"limits,omitzero" required:"false"`
}

// CallBody reports a call.
type CallBody struct {
	ID             string          `json:"id" doc:"Unique in the run, so that a retry is safe"`
	Model          string          `json:"model,omitempty"`
	Usage          json.RawMessage `json:"usage,omitempty" doc:"The usage of Anthropic's, OpenAI's or Bedrock's answer, or Gemini's usageMetadata, as it is. It takes the place of the counts of tokens"`
	UncachedInput  int64           `json:"uncached_input_tokens,omitempty" doc:"Neither read from the cache nor written to it"`
	Input          int64           `json:"input_tokens,omitempty" doc:"The same. Where it may be a provider's count that holds the cached tokens, the call is an estimate"`
	CacheRead      int64           `json:"cache_read_tokens,omitempty"`
	CacheWrite     int64           `json:"cache_write_tokens,omitempty" doc:"Those kept for an hour are counted apart"`
	CacheWrite1h   int64           `json:"cache_write_1h_tokens,omitempty"`
	Output         int64           `json:"output_tokens,omitempty" doc:"With the reasoning"`
	WebSearches    int64           `json:"web_searches,omitempty"`
	Images         int64           `json:"images,omitempty" doc:"Images that were made"`
	Detail         spend.Detail    `json:"detail,omitempty" doc:"Parts of the tokens that have rates of their own, and other things billed, such as audio_input_tokens or file_searches"`
	Cost           *spend.Money    `json:"cost_usd,omitempty" doc:"The amount billed, in the place of gasto's own price"`
	Provider       string          `json:"provider,omitempty"`
	Purpose        string          `json:"purpose,omitempty"`
	Tier           string          `json:"service_tier,omitempty" doc:"As the provider's answer names it, such as batch, flex or priority"`
	RequestID      string          `json:"request_id,omitempty" doc:"The provider's, so that the call counts once if telemetry sees it too"`
	ResponseID     string          `json:"response_id,omitempty"`
	At             time.Time       `json:"at,omitzero" required:"false" doc:"Now by default"`
	DurationMillis int64           `json:"duration_ms,omitempty"`
	PersonSpoke    bool            `json:"person_spoke,omitempty" doc:"The call answers a person's new message"`
}

// ToolBody reports a use of a tool.
type ToolBody struct {
	ID             string       `json:"id" doc:"Unique in the run, so that a retry is safe"`
	Name           string       `json:"name"`
	Failed         bool         `json:"failed,omitempty"`
	DurationMillis int64        `json:"duration_ms,omitempty"`
	Cost           *spend.Money `json:"cost_usd,omitempty" doc:"For a tool that is billed by the use"`
	Arguments      string       `json:"arguments_digest,omitempty" doc:"Any short text that is the same for the same arguments. Only its hash is kept"`
	Result         string       `json:"result_digest,omitempty" doc:"The same for the result. With both, a loop can be stopped"`
	Waits          bool         `json:"waits,omitempty" doc:"The tool waits for something, so its repeats are no loop"`
}

// RoundBody reports a round.
type RoundBody struct {
	Number int64   `json:"number" doc:"From 1"`
	Score  float64 `json:"score"`
}

// StateBody changes a run's state.
type StateBody struct {
	spend.Change
	ID string `json:"id,omitempty" doc:"With one, a retry that comes after later changes is safe too"`
}

// FinishBody ends a run.
type FinishBody struct {
	ErrorCode string `json:"error_code,omitempty" doc:"With one the run has failed, and without one it has succeeded"`
	Message   string `json:"message,omitempty"`
}

// CancelBody cancels a run.
type CancelBody struct {
	Message string `json:"message,omitempty"`
}

// runInput is something said of a run. A body that is a pointer may be left out.
type runInput[Body any] struct {
	Run  string `path:"run" doc:"The run's whole id"`
	Body Body
}

type leaseInput struct {
	Run string `path:"run" doc:"The run's whole id"`
}

func writing(path, id, summary string) operation {
	return operation{method: http.MethodPost, path: path, id: id, summary: summary, need: access.Write}
}

func (a *api) progressRoutes() {
	route(a, writing("/runs", "startRun", "Start a run and reserve its estimate, or answer 402"), a.startRun)
	route(a, writing("/runs/{run}/calls", "reportCall", "Record a call that the run has made"), a.reportCall)
	route(a, writing("/runs/{run}/tools", "reportTool", "Record a use of a tool"),
		func(ctx context.Context, key *access.Key, in *runInput[ToolBody]) (ledger.Standing, error) {
			b := &in.Body
			return a.Ledger.Runs().ReportTool(ctx, key, in.Run, b.ID, spend.ToolReport{
				Name: b.Name, Failed: b.Failed, DurationMillis: b.DurationMillis, Cost: b.Cost, Waits: b.Waits,
				Arguments: ledger.Digest(b.Arguments), Result: ledger.Digest(b.Result),
			})
		})
	route(a, writing("/runs/{run}/rounds", "reportRound", "Record a round's score, and learn whether to go round again"),
		func(ctx context.Context, key *access.Key, in *runInput[RoundBody]) (ledger.Standing, error) {
			_, standing, err := a.Ledger.Runs().ReportRound(ctx, key, in.Run, in.Body.Number, in.Body.Score)
			return standing, err
		})
	route(a, writing("/runs/{run}/state", "changeState", "Change a run's state"),
		func(ctx context.Context, key *access.Key, in *runInput[StateBody]) (ledger.Standing, error) {
			return a.Ledger.Runs().ChangeState(ctx, key, in.Run, in.Body.ID, in.Body.Change)
		})
	route(a, writing("/runs/{run}/finish", "finishRun", "End a run, and free what is left of its reserve"),
		func(ctx context.Context, key *access.Key, in *runInput[*FinishBody]) (ledger.Standing, error) {
			b := cmp.Or(in.Body, &FinishBody{})
			return a.Ledger.Runs().Finish(ctx, key, in.Run, b.ErrorCode, b.Message)
		})
	route(a, writing("/runs/{run}/cancel", "cancelRun", "Cancel a run and all below it"),
		func(ctx context.Context, key *access.Key, in *runInput[*CancelBody]) (ledger.Standing, error) {
			return a.Ledger.Runs().ChangeState(ctx, key, in.Run, "", spend.Change{State: spend.Cancelled, Message: cmp.Or(in.Body, &CancelBody{}).Message})
		})
	route(a, writing("/runs/{run}/lease", "renewLease", "Renew a run's lease, and ask whether it may go on"),
		func(ctx context.Context, key *access.Key, in *leaseInput) (ledger.Standing, error) {
			return a.Ledger.Runs().Renew(ctx, key, in.Run)
		})
}

func (a *api) startRun(ctx context.Context, key *access.Key, in *body[StartBody]) (ledger.Standing, error) {
	b := &in.Body
	return a.Ledger.Runs().StartRun(ctx, key, ledger.Start{
		ID: b.ID, Parent: b.Parent, Trigger: b.Trigger, Estimate: b.Estimate, Queued: b.Queued, Limits: b.Limits.Limits(),
		Labels: spend.Labels{spend.Agent: b.Agent, spend.Task: b.Task, spend.User: b.User, spend.Project: b.Project, spend.Instructions: b.Instructions},
		Lease:  time.Duration(b.LeaseMillis) * time.Millisecond, WaitAlert: time.Duration(b.WaitAlertMillis) * time.Millisecond,
		Attributes: b.Attributes,
	})
}

func (a *api) reportCall(ctx context.Context, key *access.Key, in *runInput[CallBody]) (ledger.Standing, error) {
	b := &in.Body
	if b.Input != 0 && b.UncachedInput != 0 {
		return ledger.Standing{}, huma.Error400BadRequest("input_tokens and uncached_input_tokens are one count; send only the second")
	}
	call := ledger.CallReport{
		ID: b.ID, RequestID: b.RequestID, ResponseID: b.ResponseID, At: givenInstant(b.At), DurationMillis: b.DurationMillis,
		Model: b.Model, Provider: b.Provider, Purpose: b.Purpose, Billed: b.Cost, PersonSpoke: b.PersonSpoke,
		Usage: spend.Usage{
			Input: b.Input + b.UncachedInput, CacheRead: b.CacheRead, CacheWrite5m: b.CacheWrite, CacheWrite1h: b.CacheWrite1h,
			Output: b.Output, WebSearches: b.WebSearches, Images: b.Images, Detail: b.Detail,
		},
		InputUncached: b.UncachedInput != 0,
	}
	if string(b.Usage) != "null" {
		call.ProviderUsage = b.Usage
	}
	call.Service.SetTier(b.Tier)
	return a.Ledger.Runs().ReportCall(ctx, key, in.Run, call)
}

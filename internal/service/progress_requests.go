package service

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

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
	spend.StateChange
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

// Resolve treats `"usage": null` as a usage that was left out. huma calls it on a decoded request.
func (b *CallBody) Resolve(huma.Context) []error {
	if string(b.Usage) == "null" {
		b.Usage = nil
	}
	return nil
}

// RunID names a run.
type RunID struct {
	Run string `path:"run" doc:"The run's whole id"`
}

// ForRun is a request with a body that concerns one run. A body that is a pointer may be left out.
type ForRun[Body any] struct {
	Run  string `path:"run" doc:"The run's whole id"`
	Body Body
}

// ToolRequest reports a run's use of a tool.
type ToolRequest ForRun[ToolBody]

// prepareToSend replaces the digests with their hashes, since a caller may pass the text itself.
func (r *ToolRequest) prepareToSend(time.Time) error {
	for _, digest := range []*string{&r.Body.Arguments, &r.Body.Result} {
		if hash := ledger.Digest(*digest); hash != 0 {
			*digest = strconv.FormatUint(uint64(hash), 36)
		}
	}
	return nil
}

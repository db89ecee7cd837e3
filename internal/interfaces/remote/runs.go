package remote

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/interfaces/api"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// These methods report on a declared run as those of meter.Meter do, with what
// the command line can say of one. The server knows the key.

func (c Client) tell(ctx context.Context, run, what string, body any) (ledger.Standing, error) {
	return send[ledger.Standing](ctx, c, http.MethodPost, "/runs/"+url.PathEscape(run)+"/"+what, body)
}

// StartRun declares a run, and reserves its estimate.
func (c Client) StartRun(ctx context.Context, _ *access.Key, s ledger.Start) (ledger.Standing, error) {
	return send[ledger.Standing](ctx, c, http.MethodPost, "/runs", api.StartBody{
		ID: s.ID, Parent: s.Parent, Trigger: s.Trigger, Estimate: s.Estimate, Queued: s.Queued, Limits: s.Limits.Stated(),
		Agent: s.Labels[spend.Agent], Instructions: s.Labels[spend.Instructions], Attributes: s.Attributes,
		LeaseMillis: s.Lease.Milliseconds(), WaitAlertMillis: s.WaitAlert.Milliseconds(),
	})
}

// ReportCall records a call.
func (c Client) ReportCall(ctx context.Context, _ *access.Key, run string, call ledger.CallReport) (ledger.Standing, error) {
	u := call.Usage
	body := api.CallBody{
		ID: call.ID, Model: call.Model, Cost: call.Billed, Usage: call.ProviderUsage, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite5m,
		CacheWrite1h: u.CacheWrite1h, Output: u.Output, WebSearches: u.WebSearches, Images: u.Images, Detail: u.Detail,
	}
	if call.InputUncached {
		body.UncachedInput = u.Input
	} else {
		body.Input = u.Input
	}
	return c.tell(ctx, run, "calls", body)
}

// ReportTool records a use of a tool. Its hashes stand in for its digests, which may be text.
func (c Client) ReportTool(ctx context.Context, _ *access.Key, run, id string, t spend.ToolReport) (ledger.Standing, error) {
	digest := func(hash spend.Hash) string {
		if hash == 0 {
			return ""
		}
		return strconv.FormatUint(uint64(hash), 36)
	}
	return c.tell(ctx, run, "tools", api.ToolBody{
		ID: id, Name: t.Name, Failed: t.Failed, Cost: t.Cost, Waits: t.Waits, Arguments: digest(t.Arguments), Result: digest(t.Result),
	})
}

// ScoreRound records a round's score.
func (c Client) ScoreRound(ctx context.Context, _ *access.Key, run string, number int64, score float64) (ledger.Standing, error) {
	return c.tell(ctx, run, "rounds", api.RoundBody{Number: number, Score: score})
}

// ChangeState changes a run's state.
func (c Client) ChangeState(ctx context.Context, _ *access.Key, run, id string, change spend.Change) (ledger.Standing, error) {
	return c.tell(ctx, run, "state", api.StateBody{Change: change, ID: id})
}

// Renew renews a run's lease.
func (c Client) Renew(ctx context.Context, _ *access.Key, run string) (ledger.Standing, error) {
	return c.tell(ctx, run, "lease", struct{}{})
}

// Finish ends a run.
func (c Client) Finish(ctx context.Context, _ *access.Key, run, errorCode, message string) (ledger.Standing, error) {
	return c.tell(ctx, run, "finish", api.FinishBody{ErrorCode: errorCode, Message: message})
}

// AskApproval makes a run wait for a person's decision.
func (c Client) AskApproval(ctx context.Context, _ *access.Key, run, id, reason string) (ledger.Standing, error) {
	return c.tell(ctx, run, "approvals", api.AskBody{ID: id, Reason: reason})
}

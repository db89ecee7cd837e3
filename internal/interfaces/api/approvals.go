package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*api).approvalsRoutes) }

// AskBody asks for an approval.
type AskBody struct {
	ID     string `json:"id" doc:"Unique in the workspace, so that a retry is safe"`
	Reason string `json:"reason" doc:"What the person is to decide, in a line"`
}

type approvalsInput struct {
	All bool `query:"all" doc:"The latest decided ones too"`
}

// LongestWait is the maximum of wait_ms. It fits within a server's drain, and within proxies' patience.
const LongestWait = 20 * time.Second

type awaitInput struct {
	ID         string `path:"id"`
	WaitMillis int64  `query:"wait_ms" minimum:"0" maximum:"20000" doc:"Wait this long for a decision; ask again if it is still pending"`
}

type decisionInput struct {
	ID string `path:"id"`
}

func (a *api) approvalsRoutes() {
	route(a, writing("/runs/{run}/approvals", "askApproval", "Make a run wait for a person's decision"),
		func(ctx context.Context, key *access.Key, in *runInput[AskBody]) (ledger.Standing, error) {
			return a.Ledger.Runs().AskApproval(ctx, key, in.Run, in.Body.ID, in.Body.Reason)
		})
	route(a, operation{path: "/approvals", id: "listApprovals", summary: "The pending approvals, the oldest first", need: access.AnyKey},
		func(ctx context.Context, key *access.Key, in *approvalsInput) (ledger.Approvals, error) {
			return a.Ledger.Runs().Approvals(ctx, key.Workspace, report.OwnerFor(key), in.All)
		})
	route(a, operation{path: "/approvals/{id}", id: "awaitApproval", summary: "An approval, once it is decided", need: access.AnyKey},
		func(ctx context.Context, key *access.Key, in *awaitInput) (ledger.Answer, error) {
			return a.Ledger.Runs().AwaitAnswer(ctx, key.Workspace, report.OwnerFor(key), in.ID, time.Duration(in.WaitMillis)*time.Millisecond)
		})
	decide := func(decision spend.Decision) func(context.Context, *access.Key, *decisionInput) (ledger.Standing, error) {
		return func(ctx context.Context, key *access.Key, in *decisionInput) (ledger.Standing, error) {
			return a.Ledger.Runs().Decide(ctx, key, in.ID, decision)
		}
	}
	route(a, managing(http.MethodPost, "/approvals/{id}/approve", "approve", "Approve, and let the run go on"), decide(spend.Approved))
	route(a, managing(http.MethodPost, "/approvals/{id}/deny", "deny", "Deny, and cancel the run"), decide(spend.Denied))
}

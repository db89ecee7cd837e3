package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*api).runsRoutes) }

type runTree struct {
	Runs []ledger.FullRun `json:"runs"`
}

type runsInput struct {
	Filter
	State string `query:"state" doc:"Only runs in this state; waiting covers every wait and escalated, those that are overdue first"`
	Sort  string `query:"sort" enum:"recent,cost" default:"recent"`
	Paging
}

type treeInput struct {
	Filter
	Run string `path:"run" doc:"Any unique start of a run's id"`
}

type statusInput struct {
	Filter
	Run    string `query:"run" doc:"A run's whole id"`
	Client string `query:"client" default:"claude-code" doc:"The run's client"`
}

// A run's figures are those of all its calls, whoever made them, so an agent key
// reads only the runs that it started.
func (a *api) runsRoutes() {
	read(a, operation{path: "/runs", id: "listRuns", summary: "Runs, the latest or the dearest first", need: access.AnyKey},
		func(ctx context.Context, q report.Query, in *runsInput) (report.RunList, error) {
			return a.Reader.ChosenRuns(ctx, q, report.RunChoice{
				Owner: report.OwnerFor(server.Caller(ctx)), State: in.State, ByCost: in.Sort == "cost", Page: report.Page(in.Paging),
			})
		})
	read(a, operation{path: "/runs/{run}", id: "runTree", summary: "A run and all below it, in full", need: access.AnyKey},
		func(ctx context.Context, q report.Query, in *treeInput) (runTree, error) {
			runs, err := a.Ledger.Runs().FullTree(ctx, q, report.OwnerFor(server.Caller(ctx)), in.Run)
			return runTree{runs}, err
		})
	read(a, operation{path: "/estimates", id: "estimates", summary: "Estimates against final costs, by agent", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (report.Estimates, error) {
			return a.Reader.Estimates(ctx, q)
		})
	read(a, operation{path: "/spread", id: "spread", summary: "Runs in bands of size", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (*report.Spread, error) {
			return a.Reader.Spread(ctx, q)
		})
	read(a, operation{path: "/status", id: "status", summary: "A run's cost, today's, and the pace over the last hour", need: access.Read},
		func(ctx context.Context, q report.Query, in *statusInput) (report.Status, error) {
			return a.Reader.Status(ctx, q, spend.RunKey{Client: in.Client, ID: in.Run})
		})
}

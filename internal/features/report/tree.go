package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Tool is one use of a tool.
type Tool struct {
	Name   string `json:"name"`
	Failed bool   `json:"failed"`
	// These two are zero for a result that no call has carried yet.
	DurationMillis int64 `json:"duration_ms"`
	ResultBytes    int64 `json:"result_bytes"`
	// Cost is set for a tool that is billed by the use.
	Cost *spend.Money `json:"cost_usd,omitempty"`

	at spend.Instant
}

// Tree returns the run that a prefix names and all below it, each before its
// children, with their tools in order.
func (r *Reader) Tree(ctx context.Context, q Query, prefix string) (tree []Run, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := newView(tx, q)
		runs, err := v.tree(prefix)
		if err != nil {
			return err
		}
		if tree, err = v.publish(runs); err != nil {
			return err
		}
		for i, run := range runs {
			calls, err := tx.Calls(run.RowID)
			if err == nil {
				tree[i].Tools, err = v.tools(run, calls)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return tree, err
}

// tools returns those that a run's calls show, and those that it reported.
func (v *view) tools(run *store.Run, calls []*spend.Call) (tools []Tool, err error) {
	for _, step := range spend.Steps(calls) {
		tool := Tool{Name: step.Name, at: calls[step.Call].At}
		if result := step.Result; result != nil {
			tool.Failed, tool.ResultBytes = result.Failed, result.Bytes
			tool.DurationMillis = max(result.At.Sub(step.At).Milliseconds(), 0)
		}
		tools = append(tools, tool)
	}
	err = eachEvent(v, run, spend.ToolEvent, func(at spend.Instant, t spend.ToolReport) {
		tools = append(tools, Tool{Name: t.Name, Failed: t.Failed, DurationMillis: t.DurationMillis, Cost: t.Cost, at: at})
	})
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.at, b.at) })
	return tools, err
}

// FindRun returns the one run whose id is, or begins with, a prefix.
func (r *Reader) FindRun(ctx context.Context, workspace, prefix string) (key spend.RunKey, err error) {
	if prefix == "" {
		return key, invalid("name a run; `gasto runs` lists them") // an unset variable must not pick the only one
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		run, err := newView(tx, Query{Workspace: workspace}).find(prefix)
		if err == nil {
			key = run.RunKey
		}
		return err
	})
	return key, err
}

// tree returns a run and those below it, each before its children.
func (v *view) tree(prefix string) ([]*store.Run, error) {
	top, err := v.find(prefix)
	if err != nil {
		return nil, err
	}
	return v.below(top)
}

func (v *view) below(top *store.Run) (runs []*store.Run, err error) {
	below, err := v.tx.Descendants([]int64{top.RowID})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(below, func(a, b *store.Run) int { return cmp.Or(cmp.Compare(a.Started, b.Started), a.Compare(b.RunKey)) })
	children := map[int64][]*store.Run{}
	for _, run := range below {
		children[run.ParentRowID] = append(children[run.ParentRowID], run)
	}
	var visit func(*store.Run)
	visit = func(run *store.Run) {
		runs = append(runs, run)
		for _, child := range children[run.RowID] {
			visit(child)
		}
		if run != top && runs[len(runs)-1] == run && vacated(run) {
			runs = runs[:len(runs)-1]
		}
	}
	visit(top)
	return runs, v.meet(runs)
}

// vacated reports whether a run is known from a trace alone and has no calls, as
// when they all went to the run that their requests named.
func vacated(run *store.Run) bool {
	return run.Totals == spend.Totals{} && !run.Managed && run.State != spend.Failed && run.Client != "" && !spend.IsCodingClient(run.Client)
}

// find returns the one run that has an id, or whose id begins so. Runs that
// share an id are told apart as SESSION/ID or CLIENT/ID.
func (v *view) find(prefix string) (*store.Run, error) {
	const most, shown = 1000, 5
	runs, err := v.tx.RunsStartingWith(v.Workspace, prefix, most)
	if within, id, qualified := strings.Cut(prefix, "/"); err == nil && runs == nil && qualified {
		prefix = id
		runs, err = v.tx.RunsStartingWith(v.Workspace, id, most)
		runs = slices.DeleteFunc(runs, func(r *store.Run) bool { return !strings.HasPrefix(cmp.Or(r.Scope, r.Client), within) })
	}
	if err != nil {
		return nil, err
	}
	if len(runs) > 0 && runs[0].ID == prefix {
		runs = slices.DeleteFunc(runs, func(r *store.Run) bool { return r.ID != prefix })
	}
	switch len(runs) {
	case 0:
		return nil, refusal{ErrNotFound, fmt.Sprintf("no run's id begins with %q; `gasto runs` lists them", prefix)}
	case 1:
		return runs[0], nil
	}
	var names []string
	for _, run := range runs[:min(len(runs), shown)] {
		if name := run.ID; runs[0].ID == runs[1].ID {
			names = append(names, cmp.Or(run.Scope, run.Client)+"/"+name)
		} else {
			names = append(names, name)
		}
	}
	return nil, invalid("%q fits several runs; name one, such as %s", prefix, strings.Join(names, ", "))
}

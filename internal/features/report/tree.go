package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/fault"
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
		v := NewView(tx, q)
		runs, err := v.Tree(prefix)
		if err != nil {
			return err
		}
		if tree, err = v.Publish(runs); err != nil {
			return err
		}
		for i, run := range runs {
			calls, err := tx.Calls(run.RowID)
			if err == nil {
				tree[i].Tools, err = v.Tools(run, calls)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return tree, err
}

// Tools returns those that a run's calls show, and those that it reported.
func (v *View) Tools(run *store.Run, calls []*spend.Call) (tools []Tool, err error) {
	for _, step := range spend.Steps(calls) {
		tool := Tool{Name: step.Name, at: calls[step.Call].At}
		if result := step.Result; result != nil {
			tool.Failed, tool.ResultBytes = result.Failed, result.Bytes
			tool.DurationMillis = max(result.At.Sub(step.At).Milliseconds(), 0)
		}
		tools = append(tools, tool)
	}
	err = EachEvent(v, run, spend.ToolEvent, func(at spend.Instant, t spend.ToolReport) {
		tools = append(tools, Tool{Name: t.Name, Failed: t.Failed, DurationMillis: t.DurationMillis, Cost: t.Cost, at: at})
	})
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.at, b.at) })
	return tools, err
}

// FindRun returns the one run whose id is, or begins with, a prefix.
func (r *Reader) FindRun(ctx context.Context, workspace, prefix string) (key spend.RunKey, err error) {
	if prefix == "" {
		return key, fault.Invalid("name a run; `gasto runs` lists them") // an unset variable must not pick the only one
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		run, err := NewView(tx, Query{Workspace: workspace}).find(prefix)
		if err == nil {
			key = run.RunKey
		}
		return err
	})
	return key, err
}

// Tree returns a run and those below it, each before its children.
func (v *View) Tree(prefix string) ([]*store.Run, error) {
	top, err := v.find(prefix)
	if err != nil {
		return nil, err
	}
	return v.Subtree(top)
}

func (v *View) Subtree(top *store.Run) (runs []*store.Run, err error) {
	below, err := v.Tx.Descendants([]int64{top.RowID})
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
	return runs, v.LoadAncestors(runs)
}

// vacated reports whether a run is known from a trace alone and has no calls, as
// when they all went to the run that their requests named.
func vacated(run *store.Run) bool {
	return run.Totals == spend.Totals{} && !run.Managed && run.State != spend.Failed && run.Client != "" && !spend.IsCodingClient(run.Client)
}

// find returns the one run that has an id, or whose id begins so. Runs that
// share an id are told apart as SESSION/ID or CLIENT/ID.
func (v *View) find(prefix string) (*store.Run, error) {
	const most, shown = 1000, 5
	runs, err := v.Tx.RunsStartingWith(v.Workspace, prefix, most)
	if within, id, qualified := strings.Cut(prefix, "/"); err == nil && runs == nil && qualified {
		prefix = id
		runs, err = v.Tx.RunsStartingWith(v.Workspace, id, most)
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
		return nil, fault.NotFound("no run's id begins with %q; `gasto runs` lists them", prefix)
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
	return nil, fault.Invalid("%q fits several runs; name one, such as %s", prefix, strings.Join(names, ", "))
}

// OwnTree is Tree, but with an owner it keeps to the runs that the agent key of that name started.
func (v *View) OwnTree(owner, id string) ([]*store.Run, error) {
	if owner == "" {
		return v.Tree(id)
	}
	// The search for a prefix would name other keys' runs.
	named, err := v.Tx.RunsNamed(v.Workspace, []string{id})
	if err == nil {
		named, err = OwnedBy(v.Tx, owner, named)
	}
	if err != nil || len(named) == 0 {
		return nil, cmp.Or(err, fault.NotFound("this key started no run %q", id))
	}
	runs, err := v.Subtree(named[0])
	if err != nil {
		return nil, err
	}
	return OwnedBy(v.Tx, owner, runs)
}

func EachEvent[Content any](v *View, run *store.Run, kind string, visit func(spend.Instant, Content)) error {
	events, err := v.Tx.Events(run.RowID, kind)
	for _, event := range events {
		var content Content
		if err := json.Unmarshal([]byte(event.Content), &content); err != nil {
			return fmt.Errorf("event %d of run %s: %w", event.Number, run.ID, err)
		}
		visit(event.At, content)
	}
	return err
}

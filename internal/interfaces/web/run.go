package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// mostColumns is what a chart has room for. A longer run's calls share columns.
	mostColumns = 200
	mostNotes   = 4
	fewJumps    = 8
	mostJumps   = 1000
	mostInTree  = 200
)

type runPage struct {
	*visit
	// Name is the run's id, with its session or client if others share the id.
	Name string
	Run  ledger.FullRun
	Why  *diagnose.Diagnosis
	// Tree has the run and the first of the Below runs under it.
	Tree          []branch
	Below         int64
	Context, Cost *chart
	// Jumps has the dearest of JumpCount calls with a jump, in order.
	Jumps     []diagnose.Line
	JumpCount int
	Tools     []step
	Pager     pager
}

type branch struct {
	report.Run
	Indent int
	URL    string
}

// step is a use of a tool, counted from 1.
type step struct {
	Number int64
	report.Tool
}

func (v *visit) run() error {
	q, err := v.query()
	if err != nil {
		return err
	}
	name, err := v.runName()
	if err != nil {
		return err
	}
	tree, err := v.site.Ledger.Runs().FullTree(v.ctx, q, "", name)
	if err != nil {
		return err
	}
	story, err := v.site.Explainer.WhyRun(v.ctx, q, name)
	if err != nil {
		return err
	}
	const deepestIndent = 6
	top := tree[0]
	p := &runPage{visit: v, Name: name, Run: top, Why: story.Diagnosis, Below: int64(len(tree) - 1)}
	for _, run := range first(tree, mostInTree) {
		p.Tree = append(p.Tree, branch{run.Run, min(run.Depth-top.Depth, deepestIndent), v.RunURL(run.ID, top.ID, run.Client)})
	}
	p.addCalls(story.Calls)
	var tools []report.Tool
	tools, p.Pager = pageOf(v, top.Tools, pageRows)
	for i, tool := range tools {
		p.Tools = append(p.Tools, step{p.Pager.First + int64(i), tool})
	}
	v.render(http.StatusOK, "run", "Run "+phrase.ShortID(top.ID), p)
	return nil
}

// runName returns a name that fits the one run that the address means.
func (v *visit) runName() (string, error) {
	id := v.r.PathValue("run")
	_, err := v.site.Reader.FindRun(v.ctx, v.Key.Workspace, id)
	if errors.Is(err, fault.ErrInvalid) {
		for _, within := range v.params["in"] {
			if _, err := v.site.Reader.FindRun(v.ctx, v.Key.Workspace, within+"/"+id); err == nil {
				return within + "/" + id, nil
			}
		}
	}
	return id, err
}

func (p *runPage) addCalls(calls []diagnose.Line) {
	if len(calls) == 0 {
		return
	}
	stretches := slices.Collect(slices.Chunk(calls, 1+(len(calls)-1)/mostColumns))
	p.Context, p.Cost = contextChart(stretches), costChart(stretches)

	p.Jumps = slices.DeleteFunc(slices.Clone(calls), func(l diagnose.Line) bool { return l.Jumps == nil })
	p.JumpCount = len(p.Jumps)
	slices.SortStableFunc(p.Jumps, func(a, b diagnose.Line) int { return cmp.Compare(b.Cost, a.Cost) })
	if p.Param("jumps") == "" {
		p.Jumps = first(p.Jumps, fewJumps)
	}
	p.Jumps = first(p.Jumps, mostJumps)
	slices.SortFunc(p.Jumps, func(a, b diagnose.Line) int { return a.Call - b.Call })
}

// stretch sums the calls that share a column.
type stretch struct {
	context int64
	cost    spend.Money
	// jump names the last of their jumps, if they have any.
	jump string
	tip  tip
}

func sumCalls(calls []diagnose.Line) (s stretch) {
	var jumps tip
	unpriced := false
	for _, call := range calls {
		s.context = max(s.context, call.ContextTokens)
		s.cost = s.cost + call.Cost
		unpriced = unpriced || call.Unpriced
		for _, jump := range call.Jumps {
			s.jump, jumps = spoken(jump.Kind), jumps.row(spoken(jump.Kind), fmt.Sprint("call ", call.Call), "s1")
		}
	}
	s.tip = tip(fmt.Sprintf("Call %d · %s", calls[0].Call, label(calls[0].Model)))
	if len(calls) > 1 {
		s.tip = tip(fmt.Sprintf("Calls %d to %d", calls[0].Call, calls[len(calls)-1].Call))
	}
	s.tip = s.tip.row("Context", spend.Commas(s.context)+" tokens", "").row("Cost", phrase.Cost(s.cost, 0, unpriced), "") + jumps
	return s
}

// callChart returns a chart with an empty column for each stretch, and their sums.
func callChart(label string, stretches [][]diagnose.Line) (*chart, []stretch) {
	c := &chart{Label: label}
	sums := make([]stretch, len(stretches))
	for i, calls := range stretches {
		col := newColumn(i, len(stretches))
		sums[i] = sumCalls(calls)
		col.Tip = sums[i].tip
		c.Columns = append(c.Columns, col)
	}
	// Ticks stand at round numbers, wherever in a column those fall.
	const mostTicks = 8
	room := len(stretches) * len(stretches[0])
	calls := (len(stretches)-1)*len(stretches[0]) + len(stretches[len(stretches)-1])
	step := int(roundStep(max(float64(calls)/mostTicks, 1)))
	for call := step; call <= calls; call += step {
		c.X = append(c.X, tick{placeOf(float64(call)-0.5, float64(room)), spend.Commas(int64(call)), calls > step*mostTicks/2 && call/step%2 == 1})
	}
	return c, sums
}

func contextChart(stretches [][]diagnose.Line) *chart {
	c, sums := callChart("Tokens of context, call by call", stretches)
	most := slices.MaxFunc(sums, func(a, b stretch) int { return cmp.Compare(a.context, b.context) })
	top := c.riseTo(max(float64(most.context), 4), countTick)
	edge := line{Class: "s0"}
	area := line{Class: "s0 area"}
	for i, s := range sums {
		col := &c.Columns[i]
		y := 100 - placeOf(float64(s.context), top)
		edge.to(col.X, y)
		edge.to(col.X+col.Width, y)
		if s.jump != "" {
			c.Dots = append(c.Dots, dot{X: col.middle(), Y: y, Class: "s1", Tip: s.tip})
		}
	}
	area.to(0, 100)
	area.Points += edge.Points
	area.to(100, 100)
	c.Lines = []line{area, edge}
	return c
}

func costChart(stretches [][]diagnose.Line) *chart {
	c, sums := callChart("Cost in dollars, call by call", stretches)
	c.XTitle = "Call"
	c.Legend = []legend{{Text: "A call", Class: "s0"}, {Text: "A call with a jump", Class: "s1"}}
	if n := len(stretches[0]); n > 1 {
		c.Legend[0].Text, c.Legend[1].Text = fmt.Sprint(n, " calls"), "With a jump among them"
	}
	top := c.riseTo(slices.MaxFunc(sums, func(a, b stretch) int { return cmp.Compare(a.cost, b.cost) }).cost.USD(), dollarTick)
	for i, s := range sums {
		class := "s0"
		if s.jump != "" {
			class = "s1"
		}
		c.Columns[i].stack(placeOf(s.cost.USD(), top), class)
	}
	c.nameJumps(sums, top)
	if c.Notes == nil {
		c.Legend = c.Legend[:1]
	}
	return c
}

// nameJumps names the dearest jumps that stand clear of each other.
func (c *chart) nameJumps(sums []stretch, top float64) {
	const room = 22
	var all []note
	for i, s := range sums {
		if s.jump != "" {
			all = append(all, note{X: c.Columns[i].middle(), Y: 100 - placeOf(s.cost.USD(), top), Text: s.jump})
		}
	}
	slices.SortStableFunc(all, func(a, b note) int { return cmp.Compare(a.Y, b.Y) })
	for _, n := range first(all, mostNotes) {
		if slices.ContainsFunc(c.Notes, func(other note) bool { return max(n.X-other.X, other.X-n.X) < room }) {
			continue
		}
		if n.X > 100-room/3 {
			n.Class = "left"
		} else if n.X < room/3 {
			n.Class = "right"
		}
		c.Notes = append(c.Notes, n)
	}
}

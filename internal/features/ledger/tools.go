package ledger

import (
	"cmp"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// ReportTool adds a tool use to a run's history, and books its fee if it has one.
func (r Runs) ReportTool(
	ctx context.Context, key *access.Key, runID, id string, t spend.ToolReport,
) (status Standing, err error) {
	t.Name = spend.CleanName(t.Name)
	if t.Name == "" || t.DurationMillis < 0 || t.DurationMillis > maxLease.Milliseconds() {
		return status, fault.Invalid("a tool use needs a name, and a duration from 0 to 30 days")
	}
	if err := cmp.Or(checkID("a tool use", id), checkAmount("a tool's cost", t.Cost)); err != nil {
		return status, err
	}
	err = r.onRun(ctx, key, runID, &status, func(p *posting, run *store.Run) error {
		if status.Repeat, err = p.addEventOnce(run, spend.ToolEvent, id, t); err != nil {
			return err
		}
		if !status.Repeat {
			p.renewLeases(p.Lineage(run))
			p.observeTool(run, t)
		}
		if t.Cost != nil && !status.Repeat {
			s := &spend.Sighting{Key: "tool/" + id, DurationMillis: t.DurationMillis, Billed: t.Cost}
			s.Labels[spend.Model], s.Labels[spend.Purpose] = t.Name, "tool"
			p.label(key, run, s)
			if err := p.recordReported(run, s); err != nil {
				return err
			}
		}
		status.Stop = p.enforceLimits(run, 0, false)
		return nil
	})
	return status, err
}

// Digest hashes what a caller sends to stand for a tool's arguments or result.
// It is zero for nothing.
func Digest(text string) spend.Hash {
	if text == "" {
		return 0
	}
	return spend.Hash(xxh3.HashString(text))
}

// observeTool shows a tool use to the loop breaker. A missing hash is replaced by a
// unique one, so that the use does not look like a repeat.
func (p *posting) observeTool(run *store.Run, t spend.ToolReport) {
	control := p.editControl(run)
	unique := spend.Hash(control.Events)
	use := spend.ToolUse{Name: t.Name, At: p.Now, Arguments: spend.Text{Hash: cmp.Or(t.Arguments, unique)}, Waits: t.Waits}
	ended := p.Now + spend.Instant(t.DurationMillis)
	result := spend.Input{At: ended, Text: spend.Text{Hash: cmp.Or(t.Result, unique)}, Failed: t.Failed}
	control.Breaker.Verdict = control.Breaker.Detector.Step(loop.StepOf(&use, &result))
}

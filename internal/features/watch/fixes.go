package watch

import (
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Fixes is every fix, in the order in which they are worth trying.
type Fixes struct {
	Fixes []Fix `json:"fixes"`
	// Version is the latest version of Claude Code that was seen, or "".
	Version string `json:"claude_code_version,omitempty"`
}

// Fix is a fix with its effect on spend, as telemetry shows it.
type Fix struct {
	Kind     string `json:"kind"`
	Variable string `json:"variable"`
	// Applied is nil for a fix that is not applied. Such a fix has no Verdict and no After.
	Applied *time.Time      `json:"applied_at"`
	Verdict alert.FixStatus `json:"verdict,omitempty"`
	// Before covers the two weeks before the fix was applied, or the last two weeks if it was not.
	Before alert.FixPeriod `json:"before"`
	// After covers the time since then, at most the last four weeks. It is nil if no
	// telemetry arrived, which is not the same as no spend.
	After *alert.FixPeriod `json:"after"`

	Effect *alert.Effect `json:"-"`
}

// Fixes returns every fix, or only those that were applied.
func (w Watcher) Fixes(ctx context.Context, workspace string, now spend.Instant, unappliedToo bool) (Fixes, error) {
	var all Fixes
	err := w.db.Read(ctx, func(tx *store.Tx) error {
		applied, err := tx.Fixes().List(workspace)
		if err != nil {
			return err
		}
		samplesAt := map[spend.Instant]*fixSamples{}
		for _, fix := range alert.Fixes() {
			at, isApplied := applied[fix.Kind]
			if !isApplied && !unappliedToo {
				continue
			}
			if !isApplied {
				at = now
			}
			if samplesAt[at] == nil {
				if samplesAt[at], err = readFixSamples(tx, workspace, at, now); err != nil {
					return err
				}
			}
			s := samplesAt[at]
			effect := alert.EffectOf(fix, at, s.before, s.after)
			published := Fix{Kind: fix.Kind, Variable: fix.Variable, Before: effect.Before, Effect: effect}
			if isApplied {
				published.Applied = at.TimeOrNil()
				published.Verdict = effect.Verdict
				if effect.After != (alert.FixPeriod{}) {
					published.After = &effect.After
				}
			}
			all.Fixes = append(all.Fixes, published)
			all.Version = s.version()
		}
		return nil
	})
	return all, err
}

// fixSamples is Claude Code's spend before and after a fix was applied.
type fixSamples struct{ before, after []alert.Sample }

func readFixSamples(tx *store.Tx, workspace string, applied, now spend.Instant) (s *fixSamples, err error) {
	s = &fixSamples{}
	if s.before, err = readSamples(tx, workspace, applied.Add(-alert.BeforeFix), applied); err != nil {
		return nil, err
	}
	if s.after, err = readSamples(tx, workspace, max(applied, now.Add(-alert.AfterFix)), now.Add(clockSlack)); err != nil {
		return nil, err
	}
	// A fix changes only this machine's settings, so teammates' calls are left out. Calls
	// that are in both this machine's logs and telemetry tell which users and keys are local.
	local := map[[2]string]bool{}
	sender := func(sample alert.Sample) [2]string {
		return [2]string{sample.Labels[spend.User], sample.Labels.Get(access.KeyAttribute)}
	}
	for _, sample := range slices.Concat(s.before, s.after) {
		if both := spend.Logs | spend.Telemetry; sample.Sources&both == both {
			local[sender(sample)] = true
		}
	}
	fromTeammate := func(sample alert.Sample) bool {
		return len(local) > 0 && sample.Sources&spend.Logs == 0 && !local[sender(sample)]
	}
	s.before = slices.DeleteFunc(s.before, fromTeammate)
	s.after = slices.DeleteFunc(s.after, fromTeammate)
	return s, nil
}

func readSamples(tx *store.Tx, workspace string, since, until spend.Instant) (samples []alert.Sample, err error) {
	where := map[string][]string{"client": {registry.FixClient().ID}}
	v := report.NewView(tx, report.Query{Workspace: workspace, Since: since, Until: until, Where: where})
	lines, err := v.LinesWhere(func(l *report.Line) bool { return l.Totals.Calls > 0 })
	for _, l := range lines {
		root := v.LoadRun(v.Position(l.Run).RootRowID)
		samples = append(samples, alert.Sample{
			At: max(l.Quarter, since), SessionStart: spend.Earliest(root.Started, l.Run.Started),
			Labels: l.Labels.Or(l.Run.Labels), Sources: l.Sources, Calls: l.Totals.Calls, Cost: l.Totals.Cost,
		})
	}
	return samples, err
}

// version returns the client version of the latest sample that has one.
func (s *fixSamples) version() string {
	for _, sample := range slices.Backward(slices.Concat(s.before, s.after)) {
		if version := sample.Labels[spend.ClientVersion]; version != "" {
			return version
		}
	}
	return ""
}

// RecordFix records when a fix was applied, so that its effect can be measured.
func (w Watcher) RecordFix(ctx context.Context, workspace, kind string, at time.Time) error {
	return w.db.Write(ctx, func(tx *store.Tx) error { return tx.Fixes().Save(workspace, kind, spend.InstantOf(at)) })
}

// ForgetFix records that a fix was undone.
func (w Watcher) ForgetFix(ctx context.Context, workspace, kind string) error {
	return w.db.Write(ctx, func(tx *store.Tx) error { return tx.Fixes().Delete(workspace, kind) })
}

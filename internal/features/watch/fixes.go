package watch

import (
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Fixes is every fix, in the order in which they are worth trying.
type Fixes struct {
	Fixes []Fix `json:"fixes"`
	// Version is that of the Claude Code which was last seen, or "".
	Version string `json:"claude_code_version,omitempty"`
}

// Fix is a fix with what telemetry shows of it.
type Fix struct {
	Kind     string `json:"kind"`
	Variable string `json:"variable"`
	// Applied is nil for one that is not, which has no verdict and nothing after.
	Applied *time.Time    `json:"applied_at"`
	Verdict alert.Verdict `json:"verdict,omitempty"`
	// Before is the two weeks before it was applied, or else before now.
	Before alert.Stretch `json:"before"`
	// After is the time since, up to the last four weeks. It is nil where no
	// telemetry came, which is not the same as no spend.
	After *alert.Stretch `json:"after"`

	Effect *alert.Effect `json:"-"`
}

// Fixes returns every fix, or only those that were applied.
func (w Watcher) Fixes(ctx context.Context, workspace string, now spend.Instant, unappliedToo bool) (all Fixes, err error) {
	err = w.db.Read(ctx, func(tx *store.Tx) error {
		applied, err := tx.Fixes(workspace)
		if err != nil {
			return err
		}
		sidesOf := map[spend.Instant]*sides{}
		for _, fix := range alert.Fixes() {
			at, isApplied := applied[fix.Kind]
			if !isApplied && !unappliedToo {
				continue
			} else if !isApplied {
				at = now
			}
			if sidesOf[at] == nil {
				if sidesOf[at], err = readSides(tx, workspace, at, now); err != nil {
					return err
				}
			}
			s := sidesOf[at]
			effect := alert.EffectOf(fix, at, s.before, s.after)
			published := Fix{Kind: fix.Kind, Variable: fix.Variable, Before: effect.Before, Effect: effect}
			if isApplied {
				published.Applied = at.TimeOrNil()
				published.Verdict = effect.Verdict
				if effect.After != (alert.Stretch{}) {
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

// sides is Claude Code's spend on each side of a fix.
type sides struct{ before, after []alert.Sample }

func readSides(tx *store.Tx, workspace string, applied, now spend.Instant) (s *sides, err error) {
	s = &sides{}
	if s.before, err = readSamples(tx, workspace, applied.Add(-alert.BeforeFix), applied); err != nil {
		return nil, err
	}
	if s.after, err = readSamples(tx, workspace, max(applied, now.Add(-alert.AfterFix)), now.Add(clockSlack)); err != nil {
		return nil, err
	}
	// A fix changes this machine's settings alone. Where calls seen in both its
	// logs and telemetry name its user and key, the teammates' calls are left out.
	local := map[[2]string]bool{}
	sender := func(sample alert.Sample) [2]string {
		return [2]string{sample.Labels[spend.User], sample.Labels.Get(access.KeyAttribute)}
	}
	for _, sample := range slices.Concat(s.before, s.after) {
		if both := spend.Logs | spend.Telemetry; sample.Sources&both == both {
			local[sender(sample)] = true
		}
	}
	teammates := func(sample alert.Sample) bool {
		return len(local) > 0 && sample.Sources&spend.Logs == 0 && !local[sender(sample)]
	}
	s.before, s.after = slices.DeleteFunc(s.before, teammates), slices.DeleteFunc(s.after, teammates)
	return s, nil
}

func readSamples(tx *store.Tx, workspace string, since, until spend.Instant) (samples []alert.Sample, err error) {
	v := report.NewView(tx, report.Query{Workspace: workspace, Since: since, Until: until, Where: map[string][]string{"client": {spend.ClaudeCode}}})
	lines, err := v.Lines()
	for _, l := range lines {
		if root, _ := v.Root(l.Run); l.Totals.Calls > 0 {
			samples = append(samples, alert.Sample{
				At: max(l.Quarter, since), SessionStart: spend.Earliest(root.Started, l.Run.Started), Labels: l.Labels.Or(l.Run.Labels),
				Sources: l.Sources, Calls: l.Totals.Calls, Cost: l.Totals.Cost,
			})
		}
	}
	return samples, err
}

func (s *sides) version() string {
	for _, sample := range slices.Backward(slices.Concat(s.before, s.after)) {
		if version := sample.Labels[spend.ClientVersion]; version != "" {
			return version
		}
	}
	return ""
}

// WatchFix notes that a fix was applied at a time.
func (w Watcher) WatchFix(ctx context.Context, workspace, kind string, at time.Time) error {
	return w.db.Write(ctx, func(tx *store.Tx) error { return tx.SaveFix(workspace, kind, spend.InstantOf(at)) })
}

// ForgetFix notes that a fix was undone.
func (w Watcher) ForgetFix(ctx context.Context, workspace, kind string) error {
	return w.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteFix(workspace, kind) })
}

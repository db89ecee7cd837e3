package web

import (
	"net/http"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
)

type findingsPage struct {
	*visit
	Why      *diagnose.Diagnosis
	Warnings []diagnose.Warning
	Pager    pager
	Fixes    []appliedFix
	Savings  *explain.Savings
	Shadows  *explain.Shadows
}

// appliedFix has the words for each side of a fix.
type appliedFix struct {
	watch.Fix
	Does, Was, Is string
}

func (v *visit) findings() error {
	q, err := v.query()
	if err != nil {
		return err
	}
	p := &findingsPage{visit: v}
	if p.Why, err = v.site.Explainer.Why(v.ctx, q); err != nil {
		return err
	}
	p.Warnings, p.Pager = pageOf(v, p.Why.Warnings, pageRows)
	if p.Savings, err = v.site.Explainer.Savings(v.ctx, q); err != nil {
		return err
	}
	if p.Shadows, err = v.site.Explainer.Shadows(v.ctx, q); err != nil {
		return err
	}
	fixes, err := v.site.Watcher.Fixes(v.ctx, q.Workspace, spend.InstantOf(v.Now), false)
	if err != nil {
		return err
	}
	for _, state := range fixes.Fixes {
		fix, _ := alert.FixNamed(state.Kind) // the report has no others
		p.Fixes = append(p.Fixes, appliedFix{state, fix.Does, phrase.Stretch(fix, state.Before), phrase.Stretch(fix, state.Effect.After)})
	}
	v.render(http.StatusOK, "findings", "Findings", p)
	return nil
}

// Shown returns the evidence that a finding has room for.
func (*findingsPage) Shown(evidence []diagnose.Evidence) []diagnose.Evidence {
	return first(evidence, 3)
}

package web

import (
	"net/http"

	"github.com/gasto-dev/gasto/internal/features/report"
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
	Savings  *report.Savings
	Shadows  *report.Shadows
}

// appliedFix has the words for each side of a fix.
type appliedFix struct {
	report.Fix
	Does, Was, Is string
}

func (v *visit) findings() error {
	q, err := v.query()
	if err != nil {
		return err
	}
	p := &findingsPage{visit: v}
	if p.Why, err = v.site.Reader.Why(v.ctx, q, v.site.Meter); err != nil {
		return err
	}
	p.Warnings, p.Pager = pageOf(v, p.Why.Warnings, pageRows)
	if p.Savings, err = v.site.Reader.Savings(v.ctx, q, v.site.Meter); err != nil {
		return err
	}
	if p.Shadows, err = v.site.Reader.Shadows(v.ctx, q); err != nil {
		return err
	}
	fixes, err := v.site.Reader.Fixes(v.ctx, q.Workspace, spend.InstantOf(v.Now), false)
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

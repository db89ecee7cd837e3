package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// mostRunsOfPart is as many as a finding names.
const mostRunsOfPart = 100

// RunsOfPart returns the ids of the runs that spent most on a part of the
// anatomy, which is named as people read it.
func (e *Explainer) RunsOfPart(ctx context.Context, q report.Query, part string) (ids []string, err error) {
	index := slices.IndexFunc(new(diagnose.Anatomy).Parts(), func(p diagnose.Part) bool { return p.Name == part })
	if index < 0 {
		return nil, fault.Invalid("%.40q is not a part of the bill; `gasto why` names them", part)
	}
	select {
	case e.diagnosing <- struct{}{}:
		defer func() { <-e.diagnosing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	type share struct {
		id   string
		cost spend.Money
	}
	var shares []share
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		x := e.newExamination(tx, q)
		patients, err := x.runsToDiagnose()
		if err != nil {
			return err
		}
		if _, err := x.diagnoseAll(patients); err != nil {
			return err
		}
		for _, p := range patients {
			if cost := p.profile.Anatomy.Parts()[index].Cost; cost > 0 {
				shares = append(shares, share{p.run.ID, cost})
			}
		}
		return nil
	})
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(a.id, b.id)) })
	for _, s := range shares[:min(len(shares), mostRunsOfPart)] {
		ids = append(ids, s.id)
	}
	return ids, err
}

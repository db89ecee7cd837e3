package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/whatif"
	"github.com/gasto-dev/gasto/internal/store"
)

// WhatIf replays the spend that the query selects under a proposal.
func (e *Explainer) WhatIf(ctx context.Context, q report.Query, proposal *whatif.Proposal) (*whatif.Forecast, error) {
	if err := checkPriced(proposal, e.meter.Book()); err != nil {
		return nil, err
	}
	forecaster := whatif.New(proposal, e.meter.Book())
	err := e.db.Read(ctx, func(tx *store.Tx) error {
		return e.newExamination(tx, q).eachTree(forecaster.Add)
	})
	slices.SortFunc(forecaster.Stops, func(a, b whatif.Stop) int { return cmp.Or(cmp.Compare(b.Saved, a.Saved), cmp.Compare(a.Run, b.Run)) })
	return &forecaster.Forecast, err
}

// checkPriced refuses a tier whose calls would seem to cost what they did before.
func checkPriced(proposal *whatif.Proposal, book *price.Book) error {
	for provider, tiers := range proposal.Policies.Tiers {
		for _, model := range tiers {
			if model != "" && !hasPrice(book, provider, model) {
				return fault.Invalid("%s, in the tiers of %s, has no price; correct its name, or see `gasto prices set --help`", model, provider)
			}
		}
	}
	return nil
}

// eachTree visits the patients that share a root, with their calls, which are
// valid only during the visit.
func (x *examination) eachTree(visit func([]*whatif.Run)) error {
	patients, err := x.runsToDiagnose()
	if err != nil {
		return err
	}
	var roots report.ByRun[int64]
	for _, p := range patients {
		root, _ := x.Root(p.run)
		*roots.At(p.run.RowID) = root.RowID
	}
	rootOf := func(p *runToDiagnose) int64 { return *roots.At(p.run.RowID) }
	slices.SortStableFunc(patients, func(a, b *runToDiagnose) int { return cmp.Compare(rootOf(a), rootOf(b)) })

	var tree []*whatif.Run
	var unpackers []store.Unpacker
	made := map[*store.Run]*whatif.Run{}
	left := patients
	return x.eachPacked(patients, func(p *runToDiagnose, packed store.PackedCalls) error {
		subject, err := x.subjectOf(p.run)
		if err != nil {
			return err
		}
		if len(unpackers) == len(tree) {
			unpackers = append(unpackers, store.Unpacker{})
		}
		run := x.toReplay(p.run, made)
		run.Fork, run.Counts = subject.Fork, p.counts
		if run.Calls, err = unpackers[len(tree)].Unpack(packed); err != nil {
			return err
		}
		tree, left = append(tree, run), left[1:]
		if len(left) == 0 || rootOf(left[0]) != rootOf(p) {
			visit(tree)
			tree = tree[:0]
			made = map[*store.Run]*whatif.Run{}
		}
		return nil
	})
}

// toReplay returns a run with those above it, and makes each only once.
func (x *examination) toReplay(run *store.Run, made map[*store.Run]*whatif.Run) *whatif.Run {
	if made[run] == nil {
		made[run] = &whatif.Run{Run: &run.Run}
		if _, depth := x.Root(run); depth > 0 && depth < report.MaxDepth {
			made[run].Parent = x.toReplay(x.Runs[run.ParentRowID], made)
		}
	}
	return made[run]
}

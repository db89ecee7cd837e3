package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/whatif"
	"github.com/gasto-dev/gasto/internal/store"
)

// WhatIf replays the spend that the query selects under a proposal.
func (r *Reader) WhatIf(ctx context.Context, q Query, keeper Keeper, proposal *whatif.Proposal) (*whatif.Forecast, error) {
	if err := checkPriced(proposal, keeper.Book()); err != nil {
		return nil, err
	}
	forecaster := whatif.New(proposal, keeper.Book())
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		return newExamination(tx, q, keeper).eachTree(forecaster.Add)
	})
	slices.SortFunc(forecaster.Stops, func(a, b whatif.Stop) int { return cmp.Or(cmp.Compare(b.Saved, a.Saved), cmp.Compare(a.Run, b.Run)) })
	return &forecaster.Forecast, err
}

// checkPriced refuses a tier whose calls would seem to cost what they did before.
func checkPriced(proposal *whatif.Proposal, book *price.Book) error {
	for provider, tiers := range proposal.Policies.Tiers {
		for _, model := range tiers {
			if model != "" && !hasPrice(book, provider, model) {
				return invalid("%s, in the tiers of %s, has no price; correct its name, or see `gasto prices set --help`", model, provider)
			}
		}
	}
	return nil
}

// eachTree visits the patients that share a root, with their calls, which are
// valid only during the visit.
func (x *examination) eachTree(visit func([]*whatif.Run)) error {
	patients, err := x.patients()
	if err != nil {
		return err
	}
	var roots byRun[int64]
	for _, p := range patients {
		root, _ := x.root(p.run)
		*roots.at(p.run.RowID) = root.RowID
	}
	rootOf := func(p *patient) int64 { return *roots.at(p.run.RowID) }
	slices.SortStableFunc(patients, func(a, b *patient) int { return cmp.Compare(rootOf(a), rootOf(b)) })

	var tree []*whatif.Run
	var unpackers []store.Unpacker
	made := map[*store.Run]*whatif.Run{}
	left := patients
	return x.eachPacked(patients, func(p *patient, packed store.PackedCalls) error {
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
		if _, depth := x.root(run); depth > 0 && depth < maxDepth {
			made[run].Parent = x.toReplay(x.runs[run.ParentRowID], made)
		}
	}
	return made[run]
}

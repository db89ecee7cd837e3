package store

import (
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// stretchRollups is how many rollups fill a stretch, which then ends with its quarter.
const stretchRollups = 1024

// Stretch is the rollups of some quarters, in order of time and then of run.
// Here a rollup's LabelsID is an index into Labels.
type Stretch struct {
	Rollups []Rollup
	Labels  []spend.Labels
}

// EachStretch visits the rollups that start from since and before until, in
// order of time. A stretch is only valid during its visit.
func (tx *Tx) EachStretch(workspace string, since, until spend.Instant, visit func(*Stretch) error) error {
	var s Stretch
	return tx.eachExtent(workspace, since, until, func(e Extent, kind extentKind) error {
		if kind != inPack {
			if err := tx.readStretch(&s, workspace, e); err != nil {
				return err
			}
			return visit(&s)
		}
		body, err := tx.packPart(e, 0)
		if err != nil {
			return err
		}
		g := openGlossary(body)
		g.stretch(&s)
		if g.damaged {
			return ErrDamagedPack
		}
		if e.since < int64(since) || e.until > int64(until) {
			s.Rollups = slices.DeleteFunc(s.Rollups, func(r Rollup) bool { return r.Quarter < since || r.Quarter >= until })
		}
		return visit(&s)
	})
}

type extentKind int

const (
	inPack extentKind = iota
	// An extent is closed if it is full, or if a pack follows it.
	closed
	open
)

// eachExtent divides a period into its packs, and stretches of the rows between them.
func (tx *Tx) eachExtent(workspace string, since, until spend.Instant, visit func(Extent, extentKind) error) error {
	rest := Extent{rollupsSeries + workspace, int64(since), int64(until)}
	packs, err := tx.packsWithin(rest)
	if err != nil {
		return err
	} else if tx.packsShunned {
		packs = nil
	}
	for rest.since < rest.until {
		e, kind := rest, open
		if len(packs) > 0 {
			e.until, kind = packs[0].since, closed
		}
		if e.since >= e.until {
			e, kind, packs = packs[0], inPack, packs[1:]
		} else {
			last := int64(-1)
			err := tx.get("SELECT quarter FROM rollups WHERE workspace = ? AND quarter >= ? AND quarter < ? ORDER BY quarter LIMIT 1 OFFSET ?",
				[]any{workspace, e.since, e.until, stretchRollups - 1}, &last)
			if err != nil {
				return err
			} else if last >= 0 {
				e.until = last + Quarter.Milliseconds()
				kind = closed
			}
		}
		if err := visit(e, kind); err != nil {
			return err
		}
		rest.since = e.until
	}
	return nil
}

func (tx *Tx) unpackedRollups(workspace string, settled spend.Instant) (due []Extent, err error) {
	err = tx.eachExtent(workspace, 0, settled.Truncate(Quarter), func(e Extent, kind extentKind) error {
		if kind == closed {
			due = append(due, e)
		}
		return nil
	})
	return due, err
}

// readStretch fills s from the rows.
func (tx *Tx) readStretch(s *Stretch, workspace string, e Extent) error {
	s.Rollups, s.Labels = s.Rollups[:0], s.Labels[:0]
	indexes := map[int64]int64{}
	err := tx.eachRollup(workspace, spend.Instant(e.since), spend.Instant(e.until), func(r *Rollup) error {
		s.Rollups = append(s.Rollups, *r)
		indexes[r.LabelsID] = 0
		return nil
	})
	if err != nil {
		return err
	}
	ids := slices.Sorted(maps.Keys(indexes))
	sets, err := tx.labelSets(ids)
	if err != nil {
		return err
	}
	for i, id := range ids {
		s.Labels = append(s.Labels, *sets[id])
		indexes[id] = int64(i)
	}
	for i := range s.Rollups {
		s.Rollups[i].LabelsID = indexes[s.Rollups[i].LabelsID]
	}
	return nil
}

func (s *Stretch) pack() []byte {
	g := newGlossary()
	g.stretch(s)
	return g.packed()
}

func (g *glossary) stretch(s *Stretch) {
	p := &g.packer
	s.Labels = resized(s.Labels, p.length(len(s.Labels)))
	for i := range s.Labels {
		g.labels(&s.Labels[i])
	}
	s.Rollups = resized(s.Rollups, p.length(len(s.Rollups)))
	var before RollupKey
	for i := range s.Rollups {
		r := &s.Rollups[i]
		relative(p, &r.Quarter, before.Quarter)
		relative(p, &r.RunRowID, before.RunRowID)
		number(p, &r.LabelsID)
		number(p, &r.Sources)
		p.totals(&r.Totals)
		before = r.RollupKey
		if uint64(r.LabelsID) >= uint64(len(s.Labels)) {
			p.damaged = true
		}
	}
}

// resized keeps the memory of items, for a reader that sets every one.
func resized[T any](items []T, n int) []T { return slices.Grow(items[:0], n)[:n] }

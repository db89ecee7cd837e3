package store

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// A pack is a copy of many rows in one, which Go reads some thirty times as
// fast as the database steps through them. The rows are the truth: whatever
// changes one deletes its pack, and readers take from the rows what no pack has.

const (
	runsSeries    = "runs"
	rollupsSeries = "rollups/" // and a workspace
)

// ErrDamagedPack says that a pack cannot be read, though its rows still can.
var ErrDamagedPack = errors.New("a copy of the totals is damaged; `gasto check --repair` makes it anew")

// Extent is the rows that a pack covers: some runs by their ids, or one
// workspace's rollups by their quarters.
type Extent struct {
	series       string
	since, until int64
}

func (e Extent) String() string {
	if workspace, ok := strings.CutPrefix(e.series, rollupsSeries); ok {
		return fmt.Sprintf("the rollups of %s before %s", workspace, spend.Instant(e.until).Time().Format("2006-01-02T15:04Z07:00"))
	}
	return fmt.Sprintf("runs %d to %d", e.since, e.until-1)
}

func (tx *Tx) extentsWhere(condition string, args ...any) (extents []Extent, err error) {
	var e Extent
	err = tx.each("SELECT series, since_at, until_at FROM packs WHERE part = 0"+condition+" ORDER BY series, until_at",
		args, []any{&e.series, &e.since, &e.until}, func() error {
			extents = append(extents, e)
			return nil
		})
	return extents, err
}

// packsWithin returns the extents of the packs that overlap one, in order.
func (tx *Tx) packsWithin(e Extent) ([]Extent, error) {
	return tx.extentsWhere(" AND series = ? AND until_at > ? AND since_at < ?", e.series, e.since, e.until)
}

// packPart returns a part of a pack, or "" if there is no such pack.
func (tx *Tx) packPart(e Extent, part int) (body string, err error) {
	err = tx.get("SELECT body FROM packs WHERE series = ? AND until_at = ? AND part = ?", []any{e.series, e.until, part}, &body)
	return body, err
}

// spoil deletes the pack that covers a row. Most writes are to rows later than
// all packs, and cost their transaction one look.
func (tx *Tx) spoil(series string, at int64) error {
	end, known := tx.packedUntil[series]
	if !known {
		if err := tx.get("SELECT COALESCE(MAX(until_at), 0) FROM packs WHERE series = ?", []any{series}, &end); err != nil {
			return err
		}
		if tx.packedUntil == nil {
			tx.packedUntil = map[string]int64{}
		}
		tx.packedUntil[series] = end
	}
	row := Extent{series, at, at}
	if at >= end || row == tx.lastSpoiled { // rows mostly change in order
		return nil
	}
	tx.lastSpoiled = row
	return tx.exec(`DELETE FROM packs WHERE series = ? AND since_at <= ?
		AND until_at = (SELECT MIN(until_at) FROM packs WHERE series = ? AND until_at > ?)`, series, at, series, at)
}

// Unpacked returns the extents that are worth a pack and have none. Rollups
// from settled on are left out, as calls are still arriving there.
func (tx *Tx) Unpacked(settled spend.Instant) ([]Extent, error) {
	due, err := tx.unpackedRuns()
	for workspace := ""; err == nil; {
		err = tx.get("SELECT COALESCE(MIN(workspace), '') FROM rollups WHERE workspace > ?", []any{workspace}, &workspace)
		if err != nil || workspace == "" {
			break
		}
		var more []Extent
		more, err = tx.unpackedRollups(workspace, settled)
		due = append(due, more...)
	}
	return due, err
}

// Pack copies an extent's rows as they now are, in the place of any packs of them.
func (tx *Tx) Pack(e Extent) error {
	parts, err := tx.packOf(e)
	if err != nil {
		return err
	}
	delete(tx.packedUntil, e.series)
	tx.lastSpoiled = Extent{}
	if err := tx.exec("DELETE FROM packs WHERE series = ? AND until_at > ? AND since_at < ?", e.series, e.since, e.until); err != nil {
		return err
	}
	for part, body := range parts {
		if err := tx.exec("INSERT INTO packs VALUES (?, ?, ?, ?, ?)", e.series, e.since, e.until, part, body); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) packOf(e Extent) ([][]byte, error) {
	if workspace, ok := strings.CutPrefix(e.series, rollupsSeries); ok {
		var s Stretch
		err := tx.readStretch(&s, workspace, e)
		return [][]byte{s.pack()}, err
	}
	runs, err := tx.runsWithin(e)
	return packRuns(runs), err
}

// UntruePacks returns the extents whose packs differ from their rows.
func (tx *Tx) UntruePacks() (untrue []Extent, err error) {
	all, err := tx.extentsWhere("")
	if err != nil {
		return nil, err
	}
	for _, e := range all {
		parts, err := tx.packOf(e)
		if err != nil {
			return nil, err
		}
		for part, body := range parts {
			if stored, err := tx.packPart(e, part); err != nil {
				return nil, err
			} else if stored != string(body) {
				untrue = append(untrue, e)
			}
		}
	}
	return slices.Compact(untrue), nil
}

// ShunPacks has stretches and runs read from their rows, for the rest of the transaction.
func (tx *Tx) ShunPacks() { tx.packsShunned = true }

// DropPacks deletes every pack.
func (tx *Tx) DropPacks() error { return tx.exec("DELETE FROM packs") }

func wholeSeries(series string) Extent { return Extent{series, 0, math.MaxInt64} }

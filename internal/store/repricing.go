package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/statement"
)

// repricingSetting holds the Repricing that is under way. A copy of the database keeps it.
const repricingSetting = "repricing"

// Repricing is what remains to be done after a change of prices. The blocks are
// repriced first, and then the top-ups of the days that have a statement.
type Repricing struct {
	// LastBlockID is the newest block that may have old prices. It is zero once there is none.
	LastBlockID int64
	// Days has the days that remain. It is filled when the last block is done.
	Days []StatementDay
	// Deferred has, by StatementDay.String, what was metered on a day while its top-ups were waiting.
	Deferred map[string]statement.Seen
}

// UnderWay reports whether anything remains.
func (r Repricing) UnderWay() bool { return r.LastBlockID > 0 || len(r.Days) > 0 }

// Awaits reports whether a day's top-ups have yet to be derived at the new prices.
func (r Repricing) Awaits(day StatementDay) bool {
	return r.LastBlockID > 0 || slices.Contains(r.Days, day)
}

// String identifies the day among those of all workspaces and providers.
func (d StatementDay) String() string {
	return fmt.Sprintf("%q/%q/%d", d.Workspace, d.Provider, int64(d.Day))
}

// Repricing returns what remains of a repricing, which is mostly nothing.
func (tx SettingTable) Repricing() (Repricing, error) {
	r := Repricing{Deferred: map[string]statement.Seen{}}
	text, err := tx.Get(repricingSetting)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &r)
	}
	return r, err
}

// SaveRepricing stores what remains of a repricing.
func (tx SettingTable) SaveRepricing(r Repricing) error {
	if !r.UnderWay() {
		return tx.exec("DELETE FROM settings WHERE name = ?", repricingSetting)
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tx.Set(repricingSetting, string(text))
}

// BlockIDsDownFrom returns the ids of the blocks from last downwards. It stops after
// maxBlocks, or with the block that brings their size to maxBytes.
func (tx CallTable) BlockIDsDownFrom(last int64, maxBlocks, maxBytes int64) (ids []int64, err error) {
	const query = "SELECT id, LENGTH(calls) FROM call_blocks WHERE id <= ? ORDER BY id DESC LIMIT ?"
	var id, size, sum int64
	err = tx.each(query, []any{last, maxBlocks}, []any{&id, &size}, func() error {
		ids = append(ids, id)
		sum += size
		if sum >= maxBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return ids, err
}

package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gasto-dev/gasto/internal/spend"
)

// A damaged call block is read as a block without calls, so that it fails no command. Its
// row is never changed, and its spend stays in the rollups, the runs' totals and the accounts.
// The first write that reads it sets it aside, which stores a note of it in the settings.

// setAsidePrefix, followed by a block's id, names the setting that says that the block is set aside.
const setAsidePrefix = "set aside" + labelSeparator

func setAsideSetting(blockID int64) string { return setAsidePrefix + strconv.FormatInt(blockID, 10) }

// appendBlock unpacks a block's calls, and appends them to calls. It appends none of a damaged
// block. It may be called on any goroutine.
func (db *DB) appendBlock(calls []spend.Call, block packedBlock) (all []spend.Call, damaged bool, err error) {
	all, err = appendCalls(calls, block.calls)
	if errors.Is(err, errDamagedCalls) {
		db.damagedBlocks.Store(block.id, true)
		return calls, true, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("call block %d: %w", block.id, err)
	}
	return all, false, nil
}

// unpackBlock fills a block from its stored bytes.
func (db *DB) unpackBlock(block *CallBlock, packed string) error {
	calls, damaged, err := db.appendBlock(nil, packedBlock{block.ID, packed})
	block.Calls = pointersTo(calls)
	block.Damaged = damaged
	return err
}

// AnyDamaged reports whether any of some blocks is damaged.
func AnyDamaged(blocks []*CallBlock) bool {
	return slices.ContainsFunc(blocks, func(block *CallBlock) bool { return block.Damaged })
}

// DamagedBlock describes a call block that cannot be read.
type DamagedBlock struct {
	ID        int64  `json:"id"`
	Workspace string `json:"workspace"`
	Run       string `json:"run"`
	// SetAside is false if no write has read the block since it was damaged.
	SetAside bool `json:"set_aside"`
}

// Damaged returns the damaged blocks that are set aside, or that this process has read.
// It leaves out those that have since been put right or deleted.
func (tx CallTable) Damaged() (damaged []DamagedBlock, err error) {
	const query = "SELECT name FROM settings WHERE name > ? AND name < ?"
	names, err := selectColumn[string](tx.Tx, query, setAsidePrefix, setAsidePrefix+maxRune)
	if err != nil {
		return nil, err
	}
	var ids []int64
	setAside := map[int64]bool{}
	for _, name := range names {
		id, _ := strconv.ParseInt(name[len(setAsidePrefix):], 10, 64) // no block has the id zero
		ids = append(ids, id)
		setAside[id] = true
	}
	for id := range tx.db.damagedBlocks.Range {
		ids = append(ids, id.(int64))
	}
	blocks, err := tx.Blocks(distinct(ids))
	for _, block := range blocks {
		if err == nil && block.Damaged {
			found := DamagedBlock{ID: block.ID, Workspace: block.Workspace, SetAside: setAside[block.ID]}
			err = tx.get("SELECT name FROM runs WHERE id = ?", []any{block.RunRowID}, &found.Run)
			damaged = append(damaged, found)
		}
	}
	return damaged, err
}

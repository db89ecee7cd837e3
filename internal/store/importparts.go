package store

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// ImportPart is some of an import's rows.
type ImportPart struct {
	ID         int64 // zero until it is saved
	ImportID   string
	Revision   int64
	ReplacedBy string
	Rows       []*spend.Sighting
}

// IDs returns, in order, the ids of an import's parts that no other import has replaced.
func (tx ImportPartTable) IDs(importID string) ([]int64, error) {
	const query = "SELECT id FROM import_rows WHERE replaced_by = '' AND import_id IN"
	ids, err := selectColumnIn[int64](tx.Tx, query, []string{importID})
	return distinct(ids), err
}

// IDsReplacedBy returns the ids of the parts that some imports have replaced, and so keep out of the bill.
func (tx ImportPartTable) IDsReplacedBy(importIDs []string) ([]int64, error) {
	return selectColumnIn[int64](tx.Tx, "SELECT id FROM import_rows WHERE replaced_by IN", importIDs)
}

// Get returns a part. A part that does not exist has no rows.
func (tx ImportPartTable) Get(id int64) (ImportPart, error) {
	part := ImportPart{ID: id}
	var packed string
	err := tx.get("SELECT import_id, revision, replaced_by, calls FROM import_rows WHERE id = ?", []any{id},
		&part.ImportID, &part.Revision, &part.ReplacedBy, &packed)
	if err != nil || packed == "" {
		return part, err
	}
	calls, err := unpackCalls(packed)
	if err != nil {
		return part, fmt.Errorf("part %d of an import: %w", id, err)
	}
	for _, call := range calls {
		part.Rows = append(part.Rows, &call.Sighting)
	}
	return part, nil
}

// Save writes a part, or removes it if it is empty.
func (tx ImportPartTable) Save(part ImportPart) (err error) {
	if part.ID == 0 {
		part.ID, err = tx.nextID("import_rows")
	} else {
		err = tx.exec("DELETE FROM import_rows WHERE id = ?", part.ID)
	}
	if err != nil || len(part.Rows) == 0 {
		return err
	}
	calls := make([]*spend.Call, len(part.Rows))
	for i, s := range part.Rows {
		calls[i] = &spend.Call{Sighting: *s}
	}
	const insert = "INSERT INTO import_rows VALUES (?, ?, ?, ?, ?)"
	return tx.exec(insert, part.ID, part.ImportID, part.Revision, part.ReplacedBy, packCalls(nil, calls))
}

// DeleteEarlier deletes the parts of an import's earlier revisions.
func (tx ImportPartTable) DeleteEarlier(im Import) error {
	return tx.exec("DELETE FROM import_rows WHERE import_id = ? AND revision < ?", im.ID, im.Revision)
}

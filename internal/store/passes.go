package store

import (
	"encoding/hex"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// PassKind tells a sign-in link from a session.
type PassKind string

// The kinds of pass. The names are stored.
const (
	LinkPass    PassKind = "link"
	SessionPass PassKind = "session"
)

// InsertPass stores a pass that acts for a key.
func (tx *Tx) InsertPass(kind PassKind, pass, key access.Hash, expires spend.Instant) error {
	return tx.exec("INSERT INTO passes VALUES (?, ?, ?, ?)",
		hex.EncodeToString(pass[:]), string(kind), hex.EncodeToString(key[:]), int64(expires))
}

// KeyOfPass returns the key that a pass acts for, or nil if either has ended.
func (tx *Tx) KeyOfPass(kind PassKind, pass access.Hash, now spend.Instant) (*access.Key, error) {
	const query = `SELECT k.hash, k.workspace, k.name, k.role, k.labels, k.created_at
		FROM passes p JOIN keys k ON k.hash = p.key_hash
		WHERE p.hash = ? AND p.kind = ? AND p.expires_at > ? AND k.revoked_at = 0`
	var k access.Key
	var hash, labels string
	err := tx.get(query, []any{hex.EncodeToString(pass[:]), string(kind), int64(now)},
		&hash, &k.Workspace, &k.Name, (*string)(&k.Role), &labels, (*int64)(&k.Created))
	if err != nil || hash == "" {
		return nil, err
	}
	k.Labels = splitLabels(labels)
	_, err = hex.Decode(k.Hash[:], []byte(hash))
	return &k, err
}

// DeletePass reports whether there was such a pass. Of two transactions that
// delete the same one, only one is told so.
func (tx *Tx) DeletePass(pass access.Hash) (deleted bool, err error) {
	var kind string
	err = tx.get("DELETE FROM passes WHERE hash = ? RETURNING kind", []any{hex.EncodeToString(pass[:])}, &kind)
	return kind != "", err
}

// DeleteExpiredPasses deletes those that no longer work.
func (tx *Tx) DeleteExpiredPasses(now spend.Instant) error {
	return tx.exec("DELETE FROM passes WHERE expires_at <= ?", int64(now))
}

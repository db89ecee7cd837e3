package store

import (
	"encoding/hex"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// SessionKind tells a sign-in link from the browser session that it becomes. Each lets a
// browser act for a key, and is stored under the hash of its secret.
type SessionKind string

// These names are stored.
const (
	SignInLink     SessionKind = "link"
	BrowserSession SessionKind = "session"
)

// Insert stores a session or a sign-in link that acts for a key.
func (tx SessionTable) Insert(kind SessionKind, session, key access.Hash, expires spend.Instant) error {
	return tx.exec("INSERT INTO sessions VALUES (?, ?, ?, ?)",
		hex.EncodeToString(session[:]), string(kind), hex.EncodeToString(key[:]), int64(expires))
}

// Key returns the key that a session acts for, or nil if the session has expired or the key is revoked.
func (tx SessionTable) Key(kind SessionKind, session access.Hash, now spend.Instant) (*access.Key, error) {
	const query = `SELECT k.hash, k.workspace, k.name, k.role, k.labels, k.created_at
		FROM sessions s JOIN keys k ON k.hash = s.key_hash
		WHERE s.hash = ? AND s.kind = ? AND s.expires_at > ? AND k.revoked_at = 0`
	var k access.Key
	var hash, labels string
	err := tx.get(query, []any{hex.EncodeToString(session[:]), string(kind), int64(now)},
		&hash, &k.Workspace, &k.Name, (*string)(&k.Role), &labels, (*int64)(&k.Created))
	if err != nil || hash == "" {
		return nil, err
	}
	k.Labels = splitLabels(labels)
	_, err = hex.Decode(k.Hash[:], []byte(hash))
	return &k, err
}

// Delete deletes a session, and reports whether it existed. If two transactions
// delete the same one, only one of them gets true.
func (tx SessionTable) Delete(session access.Hash) (deleted bool, err error) {
	var kind string
	err = tx.get("DELETE FROM sessions WHERE hash = ? RETURNING kind", []any{hex.EncodeToString(session[:])}, &kind)
	return kind != "", err
}

// DeleteExpired deletes the sessions and sign-in links that have expired.
func (tx SessionTable) DeleteExpired(now spend.Instant) error {
	return tx.exec("DELETE FROM sessions WHERE expires_at <= ?", int64(now))
}

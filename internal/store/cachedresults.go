package store

import (
	"bytes"
	"encoding/gob"
)

// CachedResult is a result that is stored only because it is slow to compute.
type CachedResult struct {
	Workspace, Name string
	// Fingerprint identifies all the inputs that the result was computed from.
	Fingerprint string

	body []byte
}

// WithValue returns a copy of m that contains a value.
func (m CachedResult) WithValue(value any) (CachedResult, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(value)
	m.body = body.Bytes()
	return m, err
}

// Load fills value from the result with m's name and fingerprint, and reports whether
// there is one that can be decoded. If there is not, value may be partly filled.
func (tx CachedResultTable) Load(m CachedResult, value any) (bool, error) {
	const query = "SELECT body FROM cached_results WHERE workspace = ? AND name = ? AND stamp = ?"
	err := tx.get(query, []any{m.Workspace, m.Name, m.Fingerprint}, &m.body)
	return m.body != nil && gob.NewDecoder(bytes.NewReader(m.body)).Decode(value) == nil, err
}

// Save stores a result, and replaces any with the same name.
func (tx CachedResultTable) Save(m CachedResult) error {
	return tx.exec(`INSERT INTO cached_results VALUES (?, ?, ?, ?) ON CONFLICT (workspace, name) DO UPDATE
		SET stamp = excluded.stamp, body = excluded.body`,
		m.Workspace, m.Name, m.Fingerprint, m.body)
}

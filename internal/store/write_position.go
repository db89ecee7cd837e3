package store

// WritePosition is a write's position among all the writes to a database. If no other write
// has come between two of its own, a writer can reuse what it read in the first.
type WritePosition struct {
	writer *connection
	// writes counts this process's writes, and version changes when another process writes.
	writes, version int64
}

// Position returns the position of this write. It is zero on PostgreSQL, which cannot
// say cheaply whether another process has written.
func (tx *Tx) Position() (WritePosition, error) {
	if tx.db.Shared() {
		return WritePosition{}, nil
	}
	mark := WritePosition{writer: tx.connection, writes: tx.db.writes}
	err := tx.get("PRAGMA data_version", nil, &mark.version)
	return mark, err
}

// Follows reports whether m is the very next write after earlier.
func (m WritePosition) Follows(earlier WritePosition) bool {
	return m.writer != nil && m == WritePosition{earlier.writer, earlier.writes + 1, earlier.version}
}

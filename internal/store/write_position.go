package store

// Mark is a write's position among all the writes to a database. If no other write
// has come between two of its own, a writer can reuse what it read in the first.
type Mark struct {
	writer *connection
	// writes counts this process's writes, and version changes when another process writes.
	writes, version int64
}

// Mark returns the position of this write. It is zero on PostgreSQL, which cannot
// say cheaply whether another process has written.
func (tx *Tx) Mark() (Mark, error) {
	if tx.db.Shared() {
		return Mark{}, nil
	}
	mark := Mark{writer: tx.connection, writes: tx.db.writes}
	err := tx.get("PRAGMA data_version", nil, &mark.version)
	return mark, err
}

// Follows reports whether m is the very next write after earlier.
func (m Mark) Follows(earlier Mark) bool {
	return m.writer != nil && m == Mark{earlier.writer, earlier.writes + 1, earlier.version}
}

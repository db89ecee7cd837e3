package store

// Cursor says how far a log has been read.
type Cursor struct {
	Path    string
	Version int64 // of the parsers that read it
	// Size and ModifiedNanos are the file's when it was read to its end, and
	// zero while it is half read.
	Size, ModifiedNanos int64
	BadLines            int64
	// Progress is the reader's own record. Cursors leaves it out.
	Progress []byte
}

// List returns this machine's cursors, by path. Another's paths are other files.
func (tx CursorTable) List() (map[string]Cursor, error) {
	cursors := map[string]Cursor{}
	var c Cursor
	fields := []any{&c.Path, &c.Version, &c.Size, &c.ModifiedNanos, &c.BadLines}
	const query = "SELECT path, version, size, modified_ns, bad_lines FROM cursors WHERE path >= ? AND path < ?"
	return cursors, tx.each(query, []any{tx.db.machine, tx.db.machine + "\U0010FFFF"}, fields, func() error {
		c.Path = c.Path[len(tx.db.machine):]
		cursors[c.Path] = c
		return nil
	})
}

// Progress returns the progress of a path's cursor, or nil.
func (tx CursorTable) Progress(path string) (progress []byte, err error) {
	err = tx.get("SELECT progress FROM cursors WHERE path = ?", []any{tx.db.machine + path}, &progress)
	return progress, err
}

// Save stores a cursor.
func (tx CursorTable) Save(c Cursor) error {
	return tx.exec(`INSERT INTO cursors VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
		version = excluded.version, size = excluded.size, modified_ns = excluded.modified_ns,
		bad_lines = excluded.bad_lines, progress = excluded.progress`,
		tx.db.machine+c.Path, c.Version, c.Size, c.ModifiedNanos, c.BadLines, c.Progress)
}

// Delete forgets how far a file was read. Its calls stay.
func (tx CursorTable) Delete(path string) error {
	return tx.exec("DELETE FROM cursors WHERE path = ?", tx.db.machine+path)
}

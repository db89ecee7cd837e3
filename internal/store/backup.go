package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// partialPrefix starts the name of a backup's file, and of its journal, until the backup is complete.
	partialPrefix = ".gasto-partial-"
	// abandonedAfter is far longer than a running backup leaves its file unchanged.
	abandonedAfter = time.Hour
)

// Backup writes one consistent view of the database into a new SQLite file, and passes it to
// verify. The file gets its name only once it is complete and on disk, and verify has succeeded.
func (db *DB) Backup(ctx context.Context, path string, verify func(file *DB) error) (copied Copied, err error) {
	if _, err := os.Lstat(path); err == nil {
		return copied, fmt.Errorf("%s exists; choose another name, or remove it first", path)
	}
	removeAbandonedBackups(filepath.Dir(path))
	partial, err := os.CreateTemp(filepath.Dir(path), partialPrefix)
	if err != nil {
		return copied, fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = os.Remove(partial.Name()) }() // After a success, it has another name.
	if err := partial.Close(); err != nil {
		return copied, err
	}
	file, err := newDB("", partial.Name())
	if err != nil {
		return copied, err
	}
	file.name = path
	if db.Shared() {
		copied, err = file.backUpServer(ctx, db)
	} else {
		copied, err = file.backUpFile(ctx, db, partial.Name())
	}
	if err == nil {
		err = verify(file)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return copied, err
	}
	return copied, os.Rename(partial.Name(), path)
}

// removeAbandonedBackups removes what killed backups have left in a folder, as far as it may.
func removeAbandonedBackups(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), partialPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (db *DB) backUpServer(ctx context.Context, source *DB) (Copied, error) {
	if err := db.writeInPlace(ctx); err != nil {
		return Copied{}, err
	}
	return db.copyFrom(ctx, source, func(*Tx) error { return nil })
}

// backUpFile lets SQLite do the copying, which is faster than decoding each row.
func (db *DB) backUpFile(ctx context.Context, source *DB, path string) (copied Copied, err error) {
	c, err := source.connect(ctx, false)
	if err == nil {
		defer c.driver.close()
		err = c.driver.exec("VACUUM INTO ?", []any{path})
	}
	if err != nil {
		return copied, source.explain(err)
	}
	if err := db.writeInPlace(ctx); err != nil {
		return copied, err
	}
	err = db.Write(ctx, func(tx *Tx) error {
		for _, name := range localTables {
			if err := tx.exec("DELETE FROM " + name); err != nil {
				return err
			}
		}
		return cmp.Or(tx.exec("DELETE FROM settings WHERE instr(name, ?) = 1", localPrefix), tx.count(&copied))
	})
	return copied, err
}

// writeInPlace opens a backup file for writing without a WAL. Each disk page is then
// written once, and the file can later be read from a read-only folder.
func (db *DB) writeInPlace(ctx context.Context) (err error) {
	if db.writer, err = db.connect(ctx, false); err != nil {
		return db.explain(err)
	}
	return db.migrate(ctx, migrations)
}

package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies the missing migrations in one transaction. Usually none is missing,
// and then it costs one read.
func (db *DB) migrate(ctx context.Context, scripts fs.FS) error {
	files, err := fs.ReadDir(scripts, "migrations")
	if err != nil {
		return err
	}
	var format int
	readFormat := func(tx *Tx) (err error) {
		if format, err = db.engine.format(tx); err == nil && format > len(files) {
			return db.tooNew(format, len(files))
		}
		return err
	}
	if err = db.Read(ctx, readFormat); err == nil && format < len(files) {
		err = db.Write(ctx, func(tx *Tx) error {
			if err := readFormat(tx); err != nil { // Another process may have migrated it meanwhile.
				return err
			}
			return tx.upgrade(scripts, files, format)
		})
	}
	db.format = len(files)
	return err
}

func (tx *Tx) upgrade(scripts fs.FS, files []fs.DirEntry, from int) error {
	if err := tx.db.engine.setFormat(tx, len(files)); err != nil {
		return err
	}
	for _, file := range files[from:] {
		script, err := fs.ReadFile(scripts, "migrations/"+file.Name())
		if err != nil {
			return err
		}
		if tx.db.Shared() {
			script = postgresMigration(file.Name(), script)
		}
		if err := tx.driver.script(string(script)); err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
	}
	return nil
}

func (db *DB) tooNew(format, known int) error {
	return fmt.Errorf("%s has format %d, and this gasto knows up to %d; upgrade gasto", db.name, format, known)
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// localTables are about one machine's files and processes. Without them a copy
// reads the logs again, and books the calls that were in flight as estimates.
var localTables = []string{"cursors", "holders"}

// Copied counts what a copy holds.
type Copied struct {
	Calls int64 `json:"calls"`
	Runs  int64 `json:"runs"`
}

// Backup writes one consistent view of the database into a new SQLite file,
// which appears once it is whole and on disk.
func (db *DB) Backup(ctx context.Context, path string) (copied Copied, err error) {
	if _, err := os.Lstat(path); err == nil {
		return copied, fmt.Errorf("%s exists; choose another name, or remove it first", path)
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".gasto-backup")
	if err != nil {
		return copied, fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	twin := filepath.Join(dir, "gasto.db")
	file, err := newDB("", twin)
	if err != nil {
		return copied, err
	}
	file.name = path
	if db.Shared() {
		copied, err = file.backUpServer(ctx, db)
	} else {
		copied, err = file.backUpFile(ctx, db, twin)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return copied, err
	}
	return copied, os.Rename(twin, path)
}

func (db *DB) backUpServer(ctx context.Context, source *DB) (Copied, error) {
	if err := db.writeInPlace(ctx); err != nil {
		return Copied{}, err
	}
	return db.fill(ctx, source, func(*Tx) error { return nil })
}

// backUpFile leaves the copying to SQLite, which need not take the rows apart.
func (db *DB) backUpFile(ctx context.Context, source *DB, path string) (copied Copied, err error) {
	c, err := source.connect(ctx, false)
	if err == nil {
		defer c.link.close()
		err = c.link.exec("VACUUM INTO ?", []any{path})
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

// writeInPlace readies a backup. Its writer keeps no WAL, so each page is written
// once, and the file can be read where nothing can be written.
func (db *DB) writeInPlace(ctx context.Context) (err error) {
	if db.writer, err = db.connect(ctx, false); err != nil {
		return db.explain(err)
	}
	return db.migrate(ctx, migrations)
}

func (tx *Tx) count(copied *Copied) error {
	return tx.get("SELECT COALESCE(SUM(calls), 0), COUNT(*) FROM runs", nil, &copied.Calls, &copied.Runs)
}

// Restore fills an empty database from a SQLite file, which it leaves as it is,
// and calls last in the same transaction.
func (db *DB) Restore(ctx context.Context, path string, last func(*Tx) error) (copied Copied, err error) {
	dir, err := os.MkdirTemp("", "gasto-restore")
	if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// It is this twin that is upgraded, if the file is an earlier release's.
	twin := filepath.Join(dir, "gasto.db")
	if err := duplicate(ctx, path, twin); err != nil {
		return copied, err
	}
	file, err := newDB("", twin)
	if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	file.name = path
	if err := file.migrate(ctx, migrations); err != nil {
		return copied, err
	}
	return db.fill(ctx, file, last)
}

// duplicate copies a file of gasto's, and so reads all of it.
func duplicate(ctx context.Context, path, twin string) (err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s", path)
	}
	file, err := newDB("", path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var ours bool
	c, err := file.connect(ctx, false)
	if err == nil {
		defer c.link.close()
		tx := &Tx{ctx: ctx, connection: c}
		if err = tx.get("SELECT TRUE FROM sqlite_schema WHERE name = 'hint_log'", nil, &ours); ours {
			err = tx.exec("VACUUM INTO ?", twin)
		}
	}
	if err == nil && !ours || damaged(err) {
		return fmt.Errorf("%s is not a gasto.db, nor a whole file from `gasto backup`", path)
	}
	return file.explain(err)
}

// fill copies another database into this one. At least one of them is SQLite.
func (db *DB) fill(ctx context.Context, source *DB, last func(*Tx) error) (copied Copied, err error) {
	err = source.Read(ctx, func(from *Tx) error {
		return db.Write(ctx, func(to *Tx) error {
			described := to
			if db.Shared() {
				described = from
			}
			tables, err := sqliteTables(described)
			if err != nil {
				return err
			}
			for _, t := range tables {
				if err := t.copy(from, to); err != nil {
					return err
				}
			}
			if err := to.count(&copied); err != nil {
				return err
			}
			return last(to)
		})
	})
	return copied, err
}

// table has a field of the right type for each column.
type table struct {
	name   string
	fields []any
}

// sqliteTables returns the tables that a copy has.
func sqliteTables(tx *Tx) (tables []table, err error) {
	var name, kind string
	const query = "SELECT t.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c" +
		" WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid"
	err = tx.each(query, nil, []any{&name, &kind}, func() error {
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		t := &tables[len(tables)-1]
		t.fields = append(t.fields, cmp.Or(map[string]any{"TEXT": new(string), "BLOB": new([]byte)}[kind], any(new(int64))))
		return nil
	})
	return slices.DeleteFunc(tables, func(t table) bool { return slices.Contains(localTables, t.name) }), err
}

// each visits the rows that a copy has, each as values of its own.
func (t table) each(tx *Tx, visit func(row []any) error) error {
	return tx.each("SELECT * FROM "+t.name, nil, t.fields, func() error {
		row := make([]any, len(t.fields))
		for i, field := range t.fields {
			row[i] = reflect.ValueOf(field).Elem().Interface()
			if reflect.DeepEqual(row[i], []byte(nil)) {
				row[i] = []byte{} // SQLite reads an empty one as nil, and writes nil as NULL
			}
		}
		if t.name == "settings" && strings.HasPrefix(row[0].(string), localPrefix) {
			return nil
		}
		return visit(row)
	})
}

func (t table) copy(from, to *Tx) error {
	if t.name == "settings" { // any command may have left some
		return t.each(from, func(row []any) error { return to.SetSetting(row[0].(string), row[1].(string)) })
	}
	var taken bool
	if err := to.get("SELECT TRUE FROM "+t.name+" LIMIT 1", nil, &taken); err != nil || taken {
		return cmp.Or(err, fmt.Errorf("%s is in use (it has %s), and was left as it is; choose an empty database, or move this one away", to.db.name, t.name))
	}
	width := len(t.fields)
	var args []any
	insert := func() error {
		defer func() { args = args[:0] }()
		return inChunks(len(args)/width, maxPlaceholders,
			func(n int) string {
				return "INSERT INTO " + t.name + " VALUES " + strings.Repeat(",("+marks(width)+")", n)[1:]
			},
			func(query string, first, end int) error { return to.exec(query, args[first*width:end*width]...) })
	}
	err := t.each(from, func(row []any) error {
		args = append(args, row...)
		if len(args) < maxPlaceholders {
			return nil
		}
		return insert()
	})
	return cmp.Or(err, insert())
}

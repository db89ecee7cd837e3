package main

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"go.opentelemetry.io/collector/pdata/plog"
	_ "modernc.org/sqlite" // the same database as gasto's
)

// bareReceiver only decodes, and inserts a row for each event into a table with
// no index. Like gasto, it syncs before it answers.
type bareReceiver struct {
	*httptest.Server
	dir    string
	db     *sql.DB
	insert *sql.Stmt
}

func startBareReceiver(scratch string) (b *bareReceiver, err error) {
	b = &bareReceiver{}
	if b.dir, err = os.MkdirTemp(scratch, "bare"); err != nil {
		return nil, err
	}
	const options = "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	if b.db, err = sql.Open("sqlite", filepath.Join(b.dir, "bare.db")+options); err != nil {
		return nil, err
	}
	b.db.SetMaxOpenConns(1)
	const table = "CREATE TABLE events (at INTEGER, request TEXT, model TEXT, input INTEGER, output INTEGER)"
	if _, err = b.db.Exec(table); err != nil {
		return nil, err
	}
	if b.insert, err = b.db.Prepare("INSERT INTO events VALUES (?, ?, ?, ?, ?)"); err != nil {
		return nil, err
	}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := b.receive(r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}))
	return b, nil
}

func (b *bareReceiver) receive(r *http.Request) error {
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return err
	}
	logs, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(body)
	if err != nil {
		return err
	}
	tx, err := b.db.Begin()
	if err != nil {
		return err
	}
	insert := tx.Stmt(b.insert)
	for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		row := []any{int64(record.Timestamp())}
		for _, name := range []string{"request_id", "model", "input_tokens", "output_tokens"} {
			value, _ := record.Attributes().Get(name)
			row = append(row, value.AsRaw())
		}
		if _, err := insert.Exec(row...); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func (b *bareReceiver) stop() error {
	b.Close()
	return errors.Join(b.db.Close(), os.RemoveAll(b.dir))
}

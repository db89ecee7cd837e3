// Package store holds all of gasto's SQL, and the form in which things are kept.
package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

const (
	// busyTimeout is how long a process waits for another to finish writing.
	// Repricing a large history is the longest write.
	busyTimeout = 2 * time.Minute
	// idleConnections are kept open, each with its prepared statements.
	idleConnections = 4
	// maxReaders keeps a burst of requests within PostgreSQL's connections.
	maxReaders = 16
)

// engine is all in which SQLite and PostgreSQL differ.
type engine interface {
	connect(ctx context.Context, writer bool) (link, error)
	close() error

	// beginRead opens one consistent view, and beginWrite waits until it is alone.
	beginRead(*connection) error
	beginWrite(tx *Tx, unsynced bool) error
	commit(*connection) error
	// landed reports whether the last commit stands, if its answer never came.
	landed(*Tx) (bool, error)

	// format is the number of migrations that were applied.
	format(*Tx) (int, error)
	setFormat(tx *Tx, format int) error
	damage(*Tx) ([]string, error)

	// skew is how far the database's clock is ahead of this machine's.
	skew() time.Duration
	// advice is the way out of an error, and own says whether it is the engine's.
	advice(err error) (advice string, own bool)
}

// link is a connection as its driver has it. Statements are in SQLite's words.
type link interface {
	// exec may hold a statement back until the next call of each, script or flush.
	exec(query string, args []any) error
	flush() error
	// each lets visit run other statements.
	each(query string, args, fields []any, visit func() error) error
	script(statements string) error
	// close drops its errors: all that mattered has been committed or refused.
	close()
}

// DB is a database that several goroutines and processes may share.
type DB struct {
	name    string // for messages, so without a password
	machine string // tells this install from others that share the database
	format  int    // zero until it is migrated
	engine  engine
	idle    chan *connection
	reading chan struct{} // has a place for each read under way

	// writing is full while a group is open. It queues this process's writers,
	// which SQLite would make poll, and joining hands the group to the next.
	writing chan struct{}
	joining chan *group
	writer  *connection
	lock    lockWait
	writes  int64  // counts those that have begun
	doubted *group // whose commit got no answer
}

// Open opens the SQLite database at path, creating and upgrading it as needed.
// It refuses one that a later release of gasto has written.
func Open(ctx context.Context, path string) (*DB, error) { return Connect(ctx, "", path) }

// Connect is Open for the PostgreSQL database at a URL, unless that is empty.
// The path then only tells this install from others on the same host.
func Connect(ctx context.Context, url, path string) (*DB, error) {
	db, err := newDB(url, path)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx, migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func newDB(url, path string) (db *DB, err error) {
	db = &DB{name: path, idle: make(chan *connection, idleConnections), writing: make(chan struct{}, 1), joining: make(chan *group)}
	if url == "" {
		db.reading = make(chan struct{}, math.MaxInt32)
		db.engine, err = newSQLite(path)
		return db, err
	}
	server, err := newPostgres(url)
	if err != nil {
		return nil, err
	}
	db.reading = make(chan struct{}, maxReaders)
	host, _ := os.Hostname()
	db.engine = server
	db.name = server.String()
	db.machine = host + ":" + path + labelSeparator
	return db, nil
}

// String says where the database is.
func (db *DB) String() string { return db.name }

// Skew is how far the database's clock is ahead of this machine's. Replicas add
// it to their own, and so agree on when a lease or a period ends.
func (db *DB) Skew() time.Duration { return db.engine.skew() }

// Close closes the database. No transaction may be under way.
func (db *DB) Close() error {
	for len(db.idle) > 0 {
		(<-db.idle).link.close()
	}
	if db.writer != nil {
		db.writer.link.close()
	}
	return db.engine.close()
}

// Read runs read on one consistent view of the database.
func (db *DB) Read(ctx context.Context, read func(*Tx) error) error {
	select {
	case db.reading <- struct{}{}:
		defer func() { <-db.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c, err := db.beginRead(ctx)
	if err != nil {
		return db.explain(err)
	}
	defer func() { // also after a panic, which must not keep the view open
		if c.control("ROLLBACK") == nil {
			select {
			case db.idle <- c:
				return
			default:
			}
		}
		c.link.close()
	}()
	return db.explain(read(&Tx{ctx: ctx, connection: c}))
}

func (db *DB) beginRead(ctx context.Context) (c *connection, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case c = <-db.idle:
		if db.engine.beginRead(c) == nil {
			return c, nil
		}
		c.link.close() // the server may be back since it hung up
	default:
	}
	if c, err = db.connect(ctx, false); err != nil {
		return nil, err
	}
	if err := db.engine.beginRead(c); err != nil {
		c.link.close()
		return nil, err
	}
	return c, nil
}

// explain gives the database's own errors their place and a way out.
func (db *DB) explain(err error) error {
	if err == nil {
		return nil
	}
	if advice, own := db.engine.advice(err); own {
		return fmt.Errorf("%s: %w%s", db.name, err, advice)
	}
	return err
}

// connection keeps what it has parsed from one transaction to the next.
type connection struct {
	db      *DB
	link    link
	hints   hintLog
	runs    runCache
	policy  parsedPolicy
	inserts map[insertShape]string
	// pendingHolds belong to the write under way.
	pendingHolds pendingHolds
	// unsynced says that its commits do not wait for the disk just now.
	unsynced bool
}

func (db *DB) connect(ctx context.Context, writer bool) (*connection, error) {
	link, err := db.engine.connect(ctx, writer)
	if err != nil {
		return nil, err
	}
	return &connection{db: db, link: link, inserts: map[insertShape]string{}}, nil
}

// control runs a statement at once, whether or not its transaction was cancelled.
func (c *connection) control(statement string) error {
	if err := c.link.exec(statement, nil); err != nil {
		return err
	}
	return c.link.flush()
}

// marks returns n placeholders, with commas between them.
func marks(n int) string { return strings.Repeat(",?", n)[1:] }

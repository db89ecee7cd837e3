package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"
)

const (
	// defaultSchema keeps gasto's tables apart from any others in the database.
	defaultSchema = "gasto"
	// answerTimeout is for what a server that is well answers at once.
	answerTimeout = 3 * time.Second
	// redialAfter is how long a failure to connect stands for all who ask, so
	// that a queue of requests does not wait for one timeout each.
	redialAfter = 100 * time.Millisecond
	// maxSkew is the difference between clocks that is not worth correcting.
	maxSkew = 500 * time.Millisecond
)

// Every statement and every join here has an index to go by, which a plan that was
// made for an empty table would miss. A commit must be on disk whatever the server's default.
const sessionSettings = `SET search_path = %s; SET jit = off;
	SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// A process that freezes with the lock is cut off, so that the others go on.
const writerSettings = "SET idle_in_transaction_session_timeout = '15s'"

// ownTables are what SQLite has no need of. A writer has a row in writers, with
// the number of its last commit, by which it can tell whether that one landed.
const ownTables = `CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL);
	CREATE TABLE IF NOT EXISTS writers (id INTEGER PRIMARY KEY, commits INTEGER NOT NULL);
	DELETE FROM format; INSERT INTO format VALUES (%d)`

// errAway marks the failure of a connection, as opposed to that of a statement.
var errAway = errors.New("no connection")

// postgres is the engine for any number of machines.
type postgres struct {
	config  *pgconn.Config
	schema  string
	ahead   atomic.Int64
	refusal atomic.Pointer[refusal]

	writerID, commits int64
}

// refusal is the latest failure to connect.
type refusal struct {
	err error
	at  time.Time
}

// newPostgres quotes no part of a bad URL, since any of it may be the password.
func newPostgres(url string) (*postgres, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	at := strings.LastIndex(rest, "@")
	config, err := pgconn.ParseConfig(url)
	if err != nil || scheme != "postgres" && scheme != "postgresql" || strings.ContainsAny(rest[:max(at, 0)], "@/?#") {
		return nil, errors.New("GASTO_DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=verify-full," +
			" with any of @ / ? # % in the password percent-encoded, and any file that it names in place")
	}
	// To pass over either would put two installs into one schema, or one into an odd one.
	if strings.Contains(config.RuntimeParams["search_path"], ",") || strings.Contains(url, "search_path") && config.RuntimeParams["search_path"] == "" {
		return nil, errors.New("GASTO_DATABASE_URL may name one schema, and only as ?search_path=NAME")
	}
	p := &postgres{
		config: config, schema: cmp.Or(config.RuntimeParams["search_path"], defaultSchema),
		writerID: rand.Int64(),
	}
	delete(config.RuntimeParams, "search_path")
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "gasto")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, answerTimeout)
	return p, nil
}

func (p *postgres) String() string {
	return "PostgreSQL at " + net.JoinHostPort(p.config.Host, strconv.Itoa(int(p.config.Port))) + "/" + p.config.Database
}

func (p *postgres) quotedSchema() string { return `"` + strings.ReplaceAll(p.schema, `"`, `""`) + `"` }

func (p *postgres) connect(ctx context.Context, writer bool) (link, error) {
	if last := p.refusal.Load(); last != nil && time.Since(last.at) < redialAfter {
		return nil, last.err
	}
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		// One caller's haste says nothing of the server. A dial sees a deadline before its context does.
		if deadline, has := ctx.Deadline(); ctx.Err() != nil || has && time.Until(deadline) <= 0 {
			return nil, cmp.Or(ctx.Err(), context.DeadlineExceeded)
		}
		err = fmt.Errorf("%w: %w", errAway, whyNotConnected(err))
		p.refusal.Store(&refusal{err, time.Now()})
		return nil, err
	}
	l := newPostgresLink(conn)
	settings := fmt.Sprintf(sessionSettings, p.quotedSchema())
	if writer {
		settings += ";" + writerSettings
		l.farewell = fmt.Sprint("DELETE FROM writers WHERE id = ", p.writerID)
	}
	if err := l.promptly(func() error { return cmp.Or(l.script(settings), p.readClock(l)) }); err != nil {
		l.farewell = ""
		l.close()
		return nil, err
	}
	return l, nil
}

// whyNotConnected returns the server's own answer, or else the last of the
// attempts, with TLS and without, of which the error has a line each.
func whyNotConnected(err error) error {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer
	}
	lines := strings.Split(err.Error(), "\n")
	return errors.New(strings.TrimSpace(lines[len(lines)-1]))
}

func (p *postgres) readClock(l link) error {
	var millis int64
	asked := time.Now()
	return l.each("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS INTEGER)", nil, []any{&millis}, func() error {
		// It was read at some time since it was asked for.
		ahead := time.Until(time.UnixMilli(millis))
		if ahead.Abs() < maxSkew+time.Since(asked) {
			ahead = 0
		}
		p.ahead.Store(int64(ahead))
		return nil
	})
}

func (p *postgres) skew() time.Duration { return time.Duration(p.ahead.Load()) }

func (*postgres) close() error { return nil }

func (*postgres) beginRead(c *connection) error {
	return c.link.(*postgresLink).promptly(func() error { return c.control("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") })
}

// beginWrite waits for the lock a second at a time, and so notices when it was
// cancelled or the server has gone.
func (p *postgres) beginWrite(tx *Tx, _ bool) error {
	for deadline := time.Now().Add(busyTimeout); ; {
		err := tx.link.(*postgresLink).promptly(func() error { return p.lock(tx) })
		if state(err) != lockNotAvailable || time.Now().After(deadline) {
			return err
		}
		if err := tx.control("ROLLBACK"); err != nil {
			return err
		}
	}
}

// lock takes one round trip. Each statement after it sees all earlier commits.
func (p *postgres) lock(tx *Tx) error {
	err := cmp.Or(
		tx.exec("BEGIN ISOLATION LEVEL READ COMMITTED"),
		tx.exec("SET LOCAL lock_timeout = '1s'"),
		tx.exec("SELECT pg_advisory_xact_lock(?)", int64(xxh3.HashString("gasto "+p.schema))),
		tx.exec("SET LOCAL lock_timeout = 0"),
	)
	if err != nil || tx.db.format == 0 {
		return cmp.Or(err, tx.link.flush())
	}
	var format int // another replica may have been upgraded
	if err = tx.get("SELECT version FROM format", nil, &format); err == nil && format > tx.db.format {
		return tx.db.tooNew(format, tx.db.format)
	}
	return err
}

func (p *postgres) commit(c *connection) error {
	p.commits++
	const note = "INSERT INTO writers VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET commits = excluded.commits"
	if err := c.link.exec(note, []any{p.writerID, p.commits}); err != nil {
		return err
	}
	return c.control("COMMIT")
}

func (p *postgres) landed(tx *Tx) (landed bool, err error) {
	err = tx.get("SELECT TRUE FROM writers WHERE id = ? AND commits = ?", []any{p.writerID, p.commits}, &landed)
	return landed, err
}

func (p *postgres) format(tx *Tx) (format int, err error) {
	var made bool
	if err := tx.get("SELECT TRUE FROM pg_tables WHERE schemaname = ? AND tablename = 'format'", []any{p.schema}, &made); !made {
		return 0, err
	}
	err = tx.get("SELECT version FROM format", nil, &format)
	return format, err
}

func (p *postgres) setFormat(tx *Tx, format int) error {
	// IF NOT EXISTS would ask for the right to make one all the same.
	var made bool
	err := tx.get("SELECT TRUE FROM pg_namespace WHERE nspname = ?", []any{p.schema}, &made)
	if err == nil && !made {
		err = tx.link.script("CREATE SCHEMA " + p.quotedSchema())
	}
	return cmp.Or(err, tx.link.script(fmt.Sprintf(ownTables, format)))
}

// damage leaves the server's files to the server.
func (*postgres) damage(*Tx) ([]string, error) { return nil, nil }

// The server's codes for errors.
const (
	lockNotAvailable      = "55P03"
	readOnly              = "25006"
	diskFull              = "53100"
	insufficientPrivilege = "42501"
	duplicateTable        = "42P07"
	wrongUser             = "28000"
	wrongPassword         = "28P01"
	noSuchDatabase        = "3D000"
	tooManyConnections    = "53300"
)

func (p *postgres) advice(err error) (advice string, own bool) {
	switch state(err) {
	case lockNotAvailable:
		return busyAdvice, true
	case diskFull:
		return fullAdvice, true
	case insufficientPrivilege:
		return "; make gasto's user the owner of the database, or of a schema called " + p.schema, true
	case wrongUser, wrongPassword:
		return "; check the user and password in GASTO_DATABASE_URL", true
	case noSuchDatabase:
		return "; make it with createdb, or name another in GASTO_DATABASE_URL", true
	case tooManyConnections:
		return fmt.Sprintf("; allow up to %d connections for each gasto", maxReaders+1), true
	case duplicateTable:
		return "; name an empty schema with search_path in GASTO_DATABASE_URL", true
	}
	if errors.Is(err, errAway) {
		return "; check GASTO_DATABASE_URL, and that the server runs", true
	}
	return "", state(err) != ""
}

func state(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

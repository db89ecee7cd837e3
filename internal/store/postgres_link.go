package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// maxHeldBytes bounds the statements that wait to be sent together.
	maxHeldBytes = 256 << 10
	// statementTimeout is how long the server may be silent over a statement.
	statementTimeout = 30 * time.Second
)

// postgresLink sends the statements that return nothing with the next one that
// does, since every round trip of a write keeps all other writers waiting.
type postgresLink struct {
	conn       *pgconn.PgConn
	statements map[string]*preparedStatement
	timeout    time.Duration
	farewell   string // is run before the connection is closed

	held                 *pgconn.Batch
	heldCount, heldBytes int
	arriving             *rows
}

// preparedStatement is a prepared one, with the formats of its values.
type preparedStatement struct {
	*pgconn.StatementDescription
	argFormats, fieldFormats []int16
}

// rows are a query's answer. They are read as they arrive, unless the
// connection is needed for another statement.
type rows struct {
	results *pgconn.MultiResultReader
	kept    [][][]byte
	err     error
}

func newPostgresLink(conn *pgconn.PgConn) *postgresLink {
	return &postgresLink{conn: conn, statements: map[string]*preparedStatement{}, timeout: statementTimeout, held: &pgconn.Batch{}}
}

// promptly runs statements that have nothing to wait for.
func (l *postgresLink) promptly(run func() error) error {
	l.timeout = answerTimeout
	defer func() { l.timeout = statementTimeout }()
	return run()
}

// wait gives the server its time anew. A closed connection says so when it is used.
func (l *postgresLink) wait() { _ = l.conn.Conn().SetDeadline(time.Now().Add(l.timeout)) }

// ready frees the connection for a request.
func (l *postgresLink) ready() {
	if r := l.arriving; r != nil {
		for reader := r.results.ResultReader(); reader.NextRow(); {
			row := make([][]byte, len(reader.Values()))
			for i, value := range reader.Values() {
				row[i] = bytes.Clone(value)
			}
			r.kept = append(r.kept, row)
		}
		l.finish()
	}
	l.wait()
}

func (l *postgresLink) finish() {
	l.arriving.err = l.failure(l.arriving.results.Close())
	l.arriving = nil
}

// failure closes the connection after any error but the refusal of a statement.
// A server that no longer writes may have handed its address to one that does.
func (l *postgresLink) failure(err error) error {
	if err == nil || state(err) != "" && state(err) != readOnly && !l.conn.IsClosed() {
		return err
	}
	_ = l.conn.Conn().Close()
	return fmt.Errorf("%w: %w", errAway, err)
}

func (l *postgresLink) prepare(query string) (*preparedStatement, error) {
	if s := l.statements[query]; s != nil {
		return s, nil
	}
	l.ready()
	described, err := l.conn.Prepare(context.Background(), "gasto"+strconv.Itoa(len(l.statements)), forPostgres(query), nil)
	if err != nil {
		return nil, l.failure(err)
	}
	s := &preparedStatement{StatementDescription: described}
	for _, oid := range s.ParamOIDs {
		s.argFormats = append(s.argFormats, wireFormat(oid))
	}
	for _, field := range s.Fields {
		s.fieldFormats = append(s.fieldFormats, wireFormat(field.DataTypeOID))
	}
	l.statements[query] = s
	return s, nil
}

func (l *postgresLink) hold(query string, args []any) (*preparedStatement, error) {
	s, err := l.prepare(query)
	if err != nil {
		return nil, err
	}
	encoded, err := encodeArgs(args, s.ParamOIDs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	l.held.ExecPrepared(s.Name, encoded, s.argFormats, s.fieldFormats)
	l.heldCount = l.heldCount + 1
	l.heldBytes = l.heldBytes + 64
	for _, arg := range encoded {
		l.heldBytes += len(arg)
	}
	return s, nil
}

func (l *postgresLink) send() *pgconn.MultiResultReader {
	l.ready()
	batch := l.held
	l.held = &pgconn.Batch{}
	l.heldCount = 0
	l.heldBytes = 0
	return l.conn.ExecBatch(context.Background(), batch)
}

func (l *postgresLink) exec(query string, args []any) error {
	if _, err := l.hold(query, args); err != nil || l.heldBytes < maxHeldBytes {
		return err
	}
	return l.flush()
}

func (l *postgresLink) flush() error {
	if l.heldCount > 0 {
		return l.failure(l.send().Close())
	}
	if l.conn.TxStatus() == 'E' { // COMMIT would roll it back, and call that a success
		return errors.New("a statement failed, and the transaction with it")
	}
	return nil
}

func (l *postgresLink) each(query string, args, fields []any, visit func() error) error {
	s, err := l.hold(query, args)
	if err != nil {
		return err
	}
	count := l.heldCount
	r := &rows{results: l.send()}
	for i := 1; i <= count; i++ {
		if !r.results.NextResult() {
			return l.failure(cmp.Or(r.results.Close(), errors.New("a statement got no answer")))
		} else if i < count {
			_, _ = r.results.ResultReader().Close() // its error stops the next
		}
	}
	l.arriving = r
	for n := 1; err == nil; n++ {
		row := l.next(r)
		if row == nil {
			break
		}
		if err = scanRow(row, s.Fields, fields); err == nil {
			err = visit()
		}
		if n%64 == 0 {
			l.wait()
		}
	}
	if l.arriving == r {
		l.finish()
	}
	return errors.Join(err, r.err)
}

// next returns a row that is valid until the next, or nil after the last.
func (l *postgresLink) next(r *rows) (row [][]byte) {
	if l.arriving == r && r.results.ResultReader().NextRow() {
		return r.results.ResultReader().Values()
	}
	if len(r.kept) > 0 {
		row, r.kept = r.kept[0], r.kept[1:]
	}
	return row
}

// script has no limit of time unless it is run promptly: a migration may take long.
func (l *postgresLink) script(statements string) error {
	if err := l.flush(); err != nil {
		return err
	}
	l.ready()
	if l.timeout == statementTimeout {
		_ = l.conn.Conn().SetDeadline(time.Time{})
	}
	return l.failure(l.conn.Exec(context.Background(), forPostgres(statements)).Close())
}

func (l *postgresLink) close() {
	if l.farewell != "" && l.conn.TxStatus() == 'I' {
		_ = l.promptly(func() error { return l.script(l.farewell) })
	}
	_ = l.conn.Close(context.Background())
}

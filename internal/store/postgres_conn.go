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
	// maxQueuedBytes limits the size of the statements that are queued to be sent together.
	maxQueuedBytes = 256 << 10
	// statementTimeout is how long to wait for the server to send anything in answer to a statement.
	statementTimeout = 30 * time.Second
)

// postgresConn queues the statements that return no rows, and sends them with the next
// query. Every round trip that a write saves shortens the wait of all other writers.
type postgresConn struct {
	conn        *pgconn.PgConn
	statements  map[string]*preparedStatement
	timeout     time.Duration
	beforeClose string // is a statement to run before the connection is closed

	queued                   *pgconn.Batch
	queuedCount, queuedBytes int
	streaming                *rows // is the result that is being read from the connection, if any
}

// preparedStatement also has the wire formats of a statement's arguments and columns.
type preparedStatement struct {
	*pgconn.StatementDescription
	argFormats, fieldFormats []int16
}

// rows is a query's result. Its rows are read as they arrive. If the connection is
// needed for another statement, the remaining rows are buffered first.
type rows struct {
	results  *pgconn.MultiResultReader
	buffered [][][]byte
	err      error
}

func newPostgresConn(conn *pgconn.PgConn) *postgresConn {
	return &postgresConn{
		conn:       conn,
		statements: map[string]*preparedStatement{},
		timeout:    statementTimeout,
		queued:     &pgconn.Batch{},
	}
}

// withShortTimeout runs statements that a healthy server answers at once.
func (c *postgresConn) withShortTimeout(run func() error) error {
	c.timeout = answerTimeout
	defer func() { c.timeout = statementTimeout }()
	return run()
}

// resetDeadline restarts the timeout. It ignores the error of a closed connection, which its next use returns.
func (c *postgresConn) resetDeadline() { _ = c.conn.Conn().SetDeadline(time.Now().Add(c.timeout)) }

// freeConn makes the connection ready for a request, by buffering the rest of any open result.
func (c *postgresConn) freeConn() {
	if r := c.streaming; r != nil {
		for reader := r.results.ResultReader(); reader.NextRow(); {
			row := make([][]byte, len(reader.Values()))
			for i, value := range reader.Values() {
				row[i] = bytes.Clone(value)
			}
			r.buffered = append(r.buffered, row)
		}
		c.finish()
	}
	c.resetDeadline()
}

func (c *postgresConn) finish() {
	c.streaming.err = c.checkError(c.streaming.results.Close())
	c.streaming = nil
}

// checkError closes the connection after any error except the server's refusal of a statement.
// It also closes it if the server is read-only, since after a failover the address may lead to the new primary.
func (c *postgresConn) checkError(err error) error {
	if err == nil || sqlState(err) != "" && sqlState(err) != readOnly && !c.conn.IsClosed() {
		return err
	}
	_ = c.conn.Conn().Close()
	return fmt.Errorf("%w: %w", errNoConnection, err)
}

func (c *postgresConn) prepare(query string) (*preparedStatement, error) {
	if s := c.statements[query]; s != nil {
		return s, nil
	}
	c.freeConn()
	name := "gasto" + strconv.Itoa(len(c.statements))
	described, err := c.conn.Prepare(context.Background(), name, forPostgres(query), nil)
	if err != nil {
		return nil, c.checkError(err)
	}
	s := &preparedStatement{StatementDescription: described}
	for _, oid := range s.ParamOIDs {
		s.argFormats = append(s.argFormats, wireFormat(oid))
	}
	for _, field := range s.Fields {
		s.fieldFormats = append(s.fieldFormats, wireFormat(field.DataTypeOID))
	}
	c.statements[query] = s
	return s, nil
}

func (c *postgresConn) enqueue(query string, args []any) (*preparedStatement, error) {
	s, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	encoded, err := encodeArgs(args, s.ParamOIDs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	c.queued.ExecPrepared(s.Name, encoded, s.argFormats, s.fieldFormats)
	c.queuedCount++
	c.queuedBytes += 64
	for _, arg := range encoded {
		c.queuedBytes += len(arg)
	}
	return s, nil
}

func (c *postgresConn) send() *pgconn.MultiResultReader {
	c.freeConn()
	batch := c.queued
	c.queued = &pgconn.Batch{}
	c.queuedCount = 0
	c.queuedBytes = 0
	return c.conn.ExecBatch(context.Background(), batch)
}

func (c *postgresConn) exec(query string, args []any) error {
	if _, err := c.enqueue(query, args); err != nil || c.queuedBytes < maxQueuedBytes {
		return err
	}
	return c.flush()
}

func (c *postgresConn) flush() error {
	if c.queuedCount > 0 {
		return c.checkError(c.send().Close())
	}
	if c.conn.TxStatus() == 'E' { // COMMIT would roll back the failed transaction without returning an error.
		return errors.New("a statement failed, and the transaction with it")
	}
	return nil
}

func (c *postgresConn) each(query string, args, fields []any, visit func() error) error {
	s, err := c.enqueue(query, args)
	if err != nil {
		return err
	}
	count := c.queuedCount
	r := &rows{results: c.send()}
	for i := 1; i <= count; i++ {
		if !r.results.NextResult() {
			return c.checkError(cmp.Or(r.results.Close(), errors.New("a statement got no answer")))
		} else if i < count {
			_, _ = r.results.ResultReader().Close() // If it failed, the next NextResult returns false.
		}
	}
	c.streaming = r
	for n := 1; err == nil; n++ {
		row := c.next(r)
		if row == nil {
			break
		}
		if err = scanRow(row, s.Fields, fields); err == nil {
			err = visit()
		}
		if n%64 == 0 {
			c.resetDeadline()
		}
	}
	if c.streaming == r {
		c.finish()
	}
	return errors.Join(err, r.err)
}

// next returns a row that is valid until the next call, or nil after the last row.
func (c *postgresConn) next(r *rows) (row [][]byte) {
	if c.streaming == r && r.results.ResultReader().NextRow() {
		return r.results.ResultReader().Values()
	}
	if len(r.buffered) > 0 {
		row, r.buffered = r.buffered[0], r.buffered[1:]
	}
	return row
}

// script has no time limit outside withShortTimeout, because a migration may take long.
func (c *postgresConn) script(statements string) error {
	if err := c.flush(); err != nil {
		return err
	}
	c.freeConn()
	if c.timeout == statementTimeout {
		_ = c.conn.Conn().SetDeadline(time.Time{})
	}
	return c.checkError(c.conn.Exec(context.Background(), forPostgres(statements)).Close())
}

func (c *postgresConn) close() {
	if c.beforeClose != "" && c.conn.TxStatus() == 'I' {
		_ = c.withShortTimeout(func() error { return c.script(c.beforeClose) })
	}
	_ = c.conn.Close(context.Background())
}

package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"sync"

	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/watch"
)

// readOnlyQueries each return rows whose last column is on if the server refuses writes. MySQL's
// has no @@, for which ProxySQL would stop multiplexing the connection.
var readOnlyQueries = map[dialect]string{
	postgresDialect: "SHOW transaction_read_only",
	pqDialect:       "SHOW transaction_read_only",
	mysqlDialect:    "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only')",
}

// checkConn is a connection that a check holds.
type checkConn struct {
	*pool
	conn    *sql.Conn
	apart   *sql.DB // It is the pool of one that an own connection comes from.
	discard bool
}

func (p *pool) borrow(ctx context.Context) (poolcheck.Conn, error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &checkConn{pool: p, conn: conn}, nil
}

func (p *pool) dial(ctx context.Context) (poolcheck.Conn, error) {
	apart := sql.OpenDB(struct{ driver.Connector }{p.connector.forChecks}) // This hides its Close.
	conn, err := apart.Conn(ctx)
	if err != nil {
		apart.Close()
		return nil, err
	}
	return &checkConn{pool: p, conn: conn, apart: apart}, nil
}

func (c *checkConn) Close() {
	release(c.conn, c.discard)
	if c.apart != nil {
		c.apart.Close()
	}
}

// release gives a connection back to its pool, which closes it if discard is set.
func release(conn *sql.Conn, discard bool) {
	if discard {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // It returns that error.
	}
	conn.Close()
}

func (c *checkConn) Ask(ctx context.Context) error {
	var raw any
	if err := c.conn.Raw(func(conn any) error { raw = Unwrap(conn); return nil }); err != nil {
		return err
	}
	if conn, ok := raw.(driver.Conn); ok && c.dialect == pqDialect {
		// lib/pq reads from a half-open connection whatever its context says, until it is closed.
		defer context.AfterFunc(ctx, func() { conn.Close() })()
	}

	var readOnly bool
	var err error
	_, pings := raw.(driver.Pinger)
	query, knowsRole := readOnlyQueries[c.dialect]
	switch {
	case knowsRole:
		readOnly, err = c.askReadOnly(ctx, query)
	case pings:
		err = c.conn.PingContext(ctx)
	default:
		_, err = c.conn.ExecContext(ctx, "SELECT 1")
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err() // Drivers report a ping that timed out as a bad connection.
	case err == nil && knowsRole && !c.prefersStandby:
		err = c.role.Answer(readOnly)
		// Without a connection of its own, a check has no other way to find that the name has moved.
		c.discard = err != nil && c.connector == nil
		return err
	case err == nil, benign(err) && (isReply(err) || !knowsRole && !pings):
		return nil // A dialect may not know the statement, and its complaint is an answer too.
	}
	c.discard = true
	return err
}

func (c *checkConn) askReadOnly(ctx context.Context, query string) (readOnly bool, _ error) {
	rows, err := c.conn.QueryContext(ctx, query)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	var name, value string
	columns := []any{&value}
	if c.dialect == mysqlDialect {
		columns = []any{&name, &value}
	}
	for rows.Next() && rows.Scan(columns...) == nil {
		readOnly = readOnly || !strings.EqualFold(value, "off")
	}
	return readOnly, rows.Err()
}

// sweep holds each connection until all are taken, so that no two questions share one.
func (p *pool) sweep(ctx context.Context) {
	idle := p.db.Stats().Idle
	var taken, done sync.WaitGroup
	taken.Add(idle)
	for range idle {
		done.Go(func() {
			conn, err := p.borrow(ctx)
			taken.Done()
			if err != nil {
				return
			}
			defer conn.Close()
			if err := conn.Ask(ctx); err == nil || watch.IsWarning(err) {
				taken.Wait()
			}
		})
	}
	done.Wait()
}

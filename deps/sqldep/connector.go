package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// connector opens the connections of a pool that the driver has built. Unless the pool is guarded
// they are the database driver's own, so that Conn.Raw yields what it does on a plain pool.
type connector struct {
	target
	pool  *pool
	inner driver.Connector
	// forChecks opens a check's own connections.
	forChecks driver.Connector
	// owned is set if closing the pool must close inner.
	owned bool
	guard atomic.Pointer[watch.Calls]

	dials, dialling atomic.Int64
	pq              pqConns
}

func fromDSN(driverName, dsn string) (*connector, error) {
	if registered := sql.Drivers(); !slices.Contains(registered, driverName) {
		// The name is not quoted, since swapped arguments would make it the DSN.
		return nil, fmt.Errorf("the driver name is not among those registered, %q: correct it, "+
			`or import the driver's package, as in _ "github.com/jackc/pgx/v5/stdlib" for "pgx"`, registered)
	}
	if dsn == "" {
		return nil, serveraddr.ErrEmpty
	}
	// Only a DB reveals the driver behind a name.
	lookup, err := sql.Open(driverName, dsn)
	var found driver.Driver
	if err == nil {
		found = lookup.Driver()
		err = lookup.Close()
	}
	server, malformed := readDSN(dialectOf(driverName, found, dsn), dsn)
	if malformed != nil {
		return nil, malformed
	}
	c := &connector{target: server, owned: true}
	if err == nil {
		c.inner, err = openConnector(found, dsn)
	}
	if c.forChecks = c.inner; err == nil && server.checkDSN != "" {
		c.forChecks, err = openConnector(found, server.checkDSN)
	}
	if err != nil {
		// The error is a new one, so that nothing can unwrap the one that may hold the DSN.
		return nil, errors.New("correct the DSN: " + redact.Text(err.Error(), append(c.secrets, dsn)...))
	}
	return c, nil
}

func fromConnector(inner driver.Connector) (*connector, error) {
	if inner == nil {
		return nil, errors.New("the connector is nil: pass the one that the database driver builds")
	}
	return &connector{target: target{dialect: dialectOf("", inner.Driver(), "")}, inner: inner, forChecks: inner}, nil
}

func (c *connector) Driver() driver.Driver { return c.inner.Driver() }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	if calls := c.guard.Load(); calls != nil {
		return c.connectGuarded(ctx, calls)
	}
	began := time.Now()
	conn, err := c.dial(ctx)
	if err == nil && c.dialect == pqDialect {
		c.pq.add(conn)
	}
	if calls := c.pool.calls.Load(); calls != nil && err != nil {
		// A login that works shows nothing, since a pooler accepts one with no server behind it.
		calls.Record(ctx, began, c.describe(err))
	}
	return conn, err
}

func (c *connector) dial(ctx context.Context) (driver.Conn, error) {
	c.dials.Add(1)
	c.dialling.Add(1)
	defer c.dialling.Add(-1)
	c.pool.checker.Yield()
	conn, err := c.inner.Connect(ctx)
	if err != nil && ctx.Err() == nil {
		c.pool.checker.LoginFailed()
	}
	return conn, err
}

// Close is called by DB.Close.
func (c *connector) Close() error {
	if closer, ok := c.inner.(io.Closer); ok && c.owned {
		return closer.Close()
	}
	return nil
}

func openConnector(d driver.Driver, dsn string) (driver.Connector, error) {
	if opener, ok := d.(driver.DriverContext); ok {
		return opener.OpenConnector(dsn)
	}
	return dsnConnector{d, dsn}, nil
}

// dsnConnector is the connector of a driver that has only Open.
type dsnConnector struct {
	driver driver.Driver
	dsn    string
}

func (c dsnConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.dsn) }
func (c dsnConnector) Driver() driver.Driver                        { return c.driver }

// noDriver is a placeholder's driver.
type noDriver struct{}

func (noDriver) Open(string) (driver.Conn, error) {
	return nil, errors.New("no database is configured")
}

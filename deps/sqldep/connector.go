package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// connectTimeout bounds a dial that has no deadline. database/sql makes those on one goroutine for
// all who wait for a connection, so one that hangs would block the pool's recovery.
const connectTimeout = 10 * time.Second

// connector opens the driver's own connections, unwrapped, so that Conn.Raw and the driver's
// optional interfaces still work. Only lib/pq's are wrapped: see guardPQ.
type connector struct {
	target
	driver driver.Driver
	inner  driver.Connector // nil if the driver has only Open
}

func newConnector(driverName, dsn string) (*connector, error) {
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
	c := &connector{target: server, driver: found}
	if opener, ok := found.(driver.DriverContext); ok && err == nil {
		c.inner, err = opener.OpenConnector(c.dsn)
	}
	if err != nil {
		// A new error, so that nothing can unwrap the one that may hold the DSN.
		return nil, errors.New("correct the DSN: " + redact.Text(err.Error(), append(c.secrets, dsn)...))
	}
	return c, nil
}

func (c *connector) Driver() driver.Driver { return c.driver }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, connectTimeout)
		defer cancel()
	}
	if !isPQ(c.driver) {
		return c.open(ctx)
	}
	// lib/pq's handshake ignores the context. It is left behind, to end at its connect_timeout.
	var conn driver.Conn
	err := bounded.Call(ctx, 0, func(ctx context.Context) (err error) {
		conn, err = c.open(ctx)
		return err
	}, func(err error) {
		if err == nil {
			conn.Close()
		}
	})
	switch {
	case errors.Is(err, bounded.ErrAbandoned):
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	}
	return guardPQ(conn), nil
}

func (c *connector) open(ctx context.Context) (driver.Conn, error) {
	if c.inner != nil {
		return c.inner.Connect(ctx)
	}
	return c.driver.Open(c.dsn)
}

// owningConnector passes DB.Close on to the driver's connector, which a check's DB must not do.
type owningConnector struct{ *connector }

func (c owningConnector) Close() error {
	if closer, ok := c.inner.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

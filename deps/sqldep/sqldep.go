// Package sqldep declares a *sql.DB as a dependency. It imports no database driver: import yours.
//
//	deps.Critical("db", 10*time.Second, sqldep.Driver("pgx", os.Getenv("DATABASE_URL")))
//
// [Driver] builds and closes the pool, and [Provided] watches one that the graph builds. The check
// is a ping that does not queue behind a full pool. [sql.ErrNoRows], a constraint violation and
// other verdicts on one statement do not count against the circuit.
package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

const (
	maxConns    = 25
	maxIdleTime = 5 * time.Minute
	maxLifetime = 30 * time.Minute
)

// Driver returns a driver for the database at dsn, through the database/sql driver registered as
// driverName. The pool is built without I/O, so a critical declaration provides the bare *sql.DB.
//
// A pool for PostgreSQL, MySQL or a URL with a host holds up to 25 connections, and replaces one
// after 30 minutes, or 5 if idle. Any other, such as a file's, keeps database/sql's defaults. opts
// run last and override these. They must not use the database.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(driverName, dsn string, opts ...func(*sql.DB)) deps.Driver[*sql.DB] {
	var clients driverkit.Clients[*sql.DB, connector]
	var foreign foreignPools
	return deps.Driver[*sql.DB]{
		New: func() (*sql.DB, error) {
			c, err := newConnector(driverName, serveraddr.Trim(dsn))
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("database: %w", err))
			}
			db := sql.OpenDB(owningConnector{c})
			if c.remote {
				db.SetMaxOpenConns(maxConns)
				db.SetMaxIdleConns(maxConns)
				db.SetConnMaxIdleTime(maxIdleTime)
				db.SetConnMaxLifetime(maxLifetime)
			}
			driverkit.Apply(db, opts)
			clients.Add(db, c)
			return db, nil
		},
		Check: func(ctx context.Context, db *sql.DB) error {
			c := clients.Get(db)
			if c == nil { // closed, or replaced by fx.Decorate
				return foreign.check(ctx, db)
			}
			return c.describe(reach(ctx, db, c))
		},
		Close: func(ctx context.Context, db *sql.DB) error {
			var server target
			if c := clients.Remove(db); c != nil {
				server = c.target
			}
			return diagnose.Name(server.name(), closePool(ctx, db), server.secrets...)
		},
		Benign: benign,
	}
}

// Provided returns a source for a *sql.DB that the graph builds and closes. A *sql.DB does not
// reveal its DSN, so checks go through its pool; while that is full, the last result stands. It is
// safe for concurrent use.
func Provided() deps.Source[*sql.DB] {
	return deps.Provided(deps.Driver[*sql.DB]{Check: new(foreignPools).check, Benign: benign})
}

// closePool waits for the connections in use, which DB.Close leaves open.
func closePool(ctx context.Context, db *sql.DB) error {
	ctx, cancel := driverkit.Share(ctx, 3.0/4)
	defer cancel()
	err := bounded.Call(ctx, 0, func(context.Context) error { return db.Close() }, nil)
	if n := driverkit.AwaitUnused(ctx, func() int { return db.Stats().InUse }); n > 0 {
		return fmt.Errorf("closed with %d of its connections still in use: "+
			"end every query, Rows, Tx and Conn before the stop", n)
	}
	if _, broken := errs.As[*net.OpError](err); broken || errors.Is(err, driver.ErrBadConn) {
		return nil // an idle connection that was already dead is no loss
	}
	return err
}

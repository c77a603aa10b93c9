// Package sqldep declares a *sql.DB as a dependency. It imports no database driver: import yours.
//
//	deps.Critical("db", 10*time.Second, sqldep.Driver("pgx", os.Getenv("DATABASE_URL")))
//
// [Driver] and [Connector] build and close the pool, and take [deps.Guarded]. [Provided] watches
// one that the graph builds. The check does not queue behind a full pool. [sql.ErrNoRows], a
// constraint violation and other verdicts on one statement do not count against the circuit.
package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// Driver returns a driver for the database at dsn, through the database/sql driver registered as
// driverName. The pool is built without I/O, so a critical declaration provides the bare *sql.DB.
//
// The pool has the defaults of database/sql. opts may change them, and must not use the database.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(driverName, dsn string, opts ...func(*sql.DB)) deps.Driver[*sql.DB] {
	return building(func() (*connector, error) { return fromDSN(driverName, serveraddr.Trim(dsn)) }, opts)
}

// Connector is [Driver] for a pool on c, such as a connector that fetches a token for each login,
// or that a tracer wraps. Closing the pool does not close c, which may serve several pools.
func Connector(c driver.Connector, opts ...func(*sql.DB)) deps.Driver[*sql.DB] {
	return building(func() (*connector, error) { return fromConnector(c) }, opts)
}

// Provided returns a source for a *sql.DB that the graph builds and closes. A *sql.DB does not
// reveal its DSN, so checks go through its pool. While none of its connections comes free, the
// dependency keeps its state, with a Warning. It is safe for concurrent use.
func Provided() deps.Source[*sql.DB] { return deps.Provided(new(pools).watching()) }

// Unwrap returns the database driver's own connection, given what [sql.Conn.Raw] yields. Only a
// pool under [deps.Guarded] needs it, and any other value is returned as it is.
func Unwrap(driverConn any) any {
	if guarded, ok := driverConn.(*guardedConn); ok {
		return guarded.inner
	}
	return driverConn
}

// pools holds one driver's state for each of its pools.
type pools struct {
	driverkit.Clients[*sql.DB, pool]
}

// of also takes a pool that was built elsewhere, or that fx.Decorate has put in place of one.
func (all *pools) of(db *sql.DB) *pool {
	return all.GetOrAdd(db, func() *pool { return newPool(db, nil) })
}

func (all *pools) watching() deps.Driver[*sql.DB] {
	return deps.Driver[*sql.DB]{
		Check:  func(ctx context.Context, db *sql.DB) error { return all.of(db).check(ctx) },
		Benign: benign,
		Watch: func(db *sql.DB, calls *deps.Calls) bool {
			all.of(db).watch((*watch.Calls)(calls))
			return false // Seeing replies takes wrapping the connections, which breaks Conn.Raw.
		},
	}
}

func building(newConnector func() (*connector, error), opts []func(*sql.DB)) deps.Driver[*sql.DB] {
	all := new(pools)
	open := func(c *connector) *sql.DB {
		c.pool = newPool(sql.OpenDB(c), c)
		all.Add(c.pool.db, c.pool)
		return c.pool.db
	}
	d := all.watching()
	d.New = func() (*sql.DB, error) {
		c, err := newConnector()
		if err != nil {
			return nil, deps.Misconfigured(fmt.Errorf("database: %w", err))
		}
		db := open(c)
		driverkit.Apply(db, opts)
		return db, nil
	}
	d.Placeholder = func() *sql.DB { return open(&connector{inner: dsnConnector{driver: noDriver{}}}) }
	d.Forward = func(stub *sql.DB) (*sql.DB, error) { return open(&connector{inner: lender{stub}}), nil }
	d.Guard = func(db *sql.DB, calls *deps.Calls) error {
		c := all.of(db).connector
		if c == nil {
			return errors.New("this *sql.DB was built elsewhere, and takes no guard: let sqldep build it")
		}
		c.guard.Store((*watch.Calls)(calls))
		return nil
	}
	d.Close = func(ctx context.Context, db *sql.DB) error {
		defer all.Remove(db)
		return all.of(db).close(ctx)
	}
	return d
}

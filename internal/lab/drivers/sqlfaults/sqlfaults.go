// Package sqlfaults has the twin tests that PostgreSQL and MariaDB share, for any pool of connections.
package sqlfaults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
)

// The statements that every server must take. It has the table orders, with the row 0.
const (
	Write = "INSERT INTO orders (note) VALUES ('x')"
	Read  = "SELECT id FROM orders WHERE id = 0"
)

// A Server is a running database.
type Server struct {
	Addr string
	// Admin runs statements with every right, past the proxies. It is safe for concurrent use.
	Admin func(statements ...string) error
}

// A Dialect is one kind of server. Its statements are formats.
type Dialect struct {
	// Start starts another server.
	Start func(*testing.T) Server
	// These take a user's name. CreateUser's has the password of package servers.
	CreateUser, ChangePassword, AllowTwoConnections string
	// Sleep takes a number of seconds.
	Sleep              string
	ReadOnly, Writable []string
}

// A Client is one kind of pool. A twin's user is its route's ID.
type Client[T any] struct {
	// Library returns the library for pools of that size, or of the default size for 0.
	Library func(size int) lab.Library[T]
	Exec    func(ctx context.Context, client T, statement string) error
	// Hold takes a connection. release makes a write on it and gives it back.
	Hold func(context.Context, T) (release func() error, _ error)
	// OnlyPool says that a Provided client's checks have no connection of their own.
	OnlyPool bool
}

// DB describes database/sql on a registered driver. insert takes one text argument.
func DB(driverName, insert string, dsn func(*lab.Route) string) Client[*sql.DB] {
	exec := func(ctx context.Context, db *sql.DB, statement string) error {
		_, err := db.ExecContext(ctx, statement)
		return err
	}
	return Client[*sql.DB]{
		OnlyPool: true, Exec: exec,
		Hold: func(ctx context.Context, db *sql.DB) (func() error, error) {
			conn, err := db.Conn(ctx)
			return func() error {
				defer conn.Close()
				_, err := conn.ExecContext(ctx, Write)
				return err
			}, err
		},
		Library: func(size int) lab.Library[*sql.DB] {
			limit := func(db *sql.DB) { db.SetMaxOpenConns(size) }
			return lab.Library[*sql.DB]{
				Plain: func(r *lab.Route) (*sql.DB, error) {
					db, err := sql.Open(driverName, dsn(r))
					if err == nil {
						limit(db)
					}
					return db, err
				},
				Close:    func(_ context.Context, db *sql.DB) error { return db.Close() },
				Driver:   func(r *lab.Route) deps.Driver[*sql.DB] { return sqldep.Driver(driverName, dsn(r), limit) },
				Provided: func(*lab.Route) deps.Source[*sql.DB] { return sqldep.Provided() },
				Guards:   true,
				Call: func(ctx context.Context, db *sql.DB, r lab.Request) error {
					_, err := db.ExecContext(ctx, insert, string(r.Payload))
					return err
				},
				Benign: map[string]func(context.Context, *sql.DB, lab.Request) error{
					"a wrong argument": func(ctx context.Context, db *sql.DB, _ lab.Request) error {
						_, err := db.ExecContext(ctx, insert, make(chan int))
						return err
					},
					"a duplicate key in a transaction": func(ctx context.Context, db *sql.DB, _ lab.Request) error {
						tx, err := db.BeginTx(ctx, nil)
						if err != nil {
							return err
						}
						_, err = tx.ExecContext(ctx, "INSERT INTO orders (id) VALUES (-2), (-2)")
						return errors.Join(err, tx.Rollback())
					},
				},
			}
		},
	}
}

// suite is one client on one kind of server.
type suite[T any] struct {
	Client[T]
	Dialect
	shared   Server
	selected Selection
}

// A Selection keeps a suite within its budget of CPU. The zero value selects all.
type Selection struct {
	Forms     []lab.Form
	Scenarios []string
}

// Run runs the common scenarios, this package's and the given ones.
func Run[T any](t *testing.T, dialect Dialect, shared Server, client Client[T], selected Selection, own ...lab.Scenario[T]) {
	s := suite[T]{Client: client, Dialect: dialect, shared: shared, selected: selected}
	library := s.library(0, shared)
	library.Adjust = adjuster[T](selected)
	lab.RunTwins(t, library, append(own, []lab.Scenario[T]{
		{Name: "read-only", Long: true, StaysUp: true, StaysClosed: true, Script: s.readOnly},
		{Name: "demoted primary behind a moved name", Long: true, StaysUp: true, StaysClosed: true, Script: s.demoted},
		{Name: "password rotated under an idle pool", Long: true, StaysUp: true, StaysClosed: true, Script: s.rotatedWhileIdle},
		{Name: "password rotated under a busy pool", Long: true, StaysUp: true, Script: s.rotatedWhileBusy},
		{Name: "connection limit", Long: true, StaysUp: true, StaysClosed: true, Script: s.connectionLimit},
		{Name: "every connection leaked", Long: true, StaysUp: true, Script: s.leaked},
		{Name: "frozen behind a full pool", Long: true, Script: s.frozenWhileFull},
		{Name: "every connection in a long call", Long: true, StaysUp: true, StaysClosed: true, Script: s.longCalls},
		{Name: "pool grows while frozen", Long: true, Skip: skipUnless(client.OnlyPool, "the pool has a limit"), Script: s.growsWhileFrozen},
	}...)...)
}

// running bounds the long scenarios that run at once, whose logins would slow each other down.
var running = make(chan struct{}, 10)

// adjuster skips the scenarios that are not selected, and has the long ones take turns. The longest
// starts at once.
func adjuster[T any](selected Selection) func(*lab.Scenario[T]) {
	return func(scenario *lab.Scenario[T]) {
		if selected.Scenarios != nil && !slices.Contains(selected.Scenarios, scenario.Name) {
			scenario.Skip = "it is left to the client's other drivers"
		}
		if script := scenario.Script; scenario.Long && scenario.Name != "long outage" {
			scenario.Script = func(tw *lab.Twins[T]) {
				running <- struct{}{}
				defer func() { <-running }()
				script(tw)
			}
		}
	}
}

func skipUnless(applies bool, reason string) string {
	if applies {
		return ""
	}
	return reason
}

func (s suite[T]) library(size int, servers ...Server) lab.Library[T] {
	library := s.Library(size)
	library.Servers, library.Every = []string{servers[0].Addr}, time.Second
	library.Only = func(f lab.Form) bool { return s.selected.Forms == nil || slices.Contains(s.selected.Forms, f) }
	library.Slow = s.call(fmt.Sprintf(s.Sleep, 3.0))
	library.Prepare = func(r *lab.Route) (err error) {
		for _, server := range servers {
			err = errors.Join(err, server.Admin(fmt.Sprintf(s.CreateUser, r.ID)))
		}
		return err
	}
	return library
}

func (s suite[T]) call(statement string) func(context.Context, T, lab.Request) error {
	return func(ctx context.Context, client T, _ lab.Request) error { return s.Exec(ctx, client, statement) }
}

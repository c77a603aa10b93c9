package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib" // It registers "pgx".

	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func measureSQL(l *lab) {
	const query = "SELECT $1::int"
	ctx, server := context.Background(), servers.Postgres(serverOwner{lab: l})
	url := server.URL(server.Addr())

	db := func() *sql.DB {
		db, err := sql.Open("pgx", url)
		must(err)
		l.cleanup(func() { db.Close() })
		return db
	}
	compareRPC(l, "A database/sql query", db, sqldep.Driver("pgx", url), func(db *sql.DB) error {
		return db.QueryRowContext(ctx, query, 1).Scan(new(int))
	})

	pool := func() *pgxpool.Pool {
		pool, err := pgxpool.New(ctx, url)
		must(err)
		l.cleanup(pool.Close)
		return pool
	}
	compareRPC(l, "A pgx query", pool, pgxdep.Driver(url), func(pool *pgxpool.Pool) error {
		return pool.QueryRow(ctx, query, 1).Scan(new(int))
	})
}

// serverOwner has what package servers needs of a test to run a server for a section.
type serverOwner struct {
	testing.TB
	lab *lab
}

func (serverOwner) Failed() bool                        { return false }
func (serverOwner) Helper()                             {}
func (o serverOwner) Cleanup(fn func())                 { o.lab.cleanup(fn) }
func (serverOwner) Fatalf(format string, args ...any)   { must(fmt.Errorf(format, args...)) }
func (o serverOwner) Fatal(args ...any)                 { o.Fatalf("%s", fmt.Sprint(args...)) }
func (o serverOwner) Errorf(format string, args ...any) { o.Fatalf(format, args...) }
func (o serverOwner) Skipf(format string, args ...any)  { o.Fatalf(format, args...) }

func (o serverOwner) TempDir() string {
	dir, err := os.MkdirTemp("", "peers")
	must(err)
	o.Cleanup(func() { must(os.RemoveAll(dir)) })
	return dir
}

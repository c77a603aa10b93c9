//go:build long

package postgres_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/drivers/sqlfaults"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const insert = "INSERT INTO orders (note) VALUES ($1)"

var dialect = sqlfaults.Dialect{
	Start:               func(t *testing.T) sqlfaults.Server { return prepare(t, servers.Postgres(t)) },
	CreateUser:          "CREATE USER %s PASSWORD '" + servers.Password + "'",
	ChangePassword:      "ALTER USER %s PASSWORD 'rotated'",
	AllowTwoConnections: "ALTER USER %s CONNECTION LIMIT 2",
	Sleep:               "SELECT pg_sleep(%g)",
	ReadOnly:            []string{"ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()"},
	Writable:            []string{"ALTER SYSTEM SET default_transaction_read_only = off", "SELECT pg_reload_conf()"},
}

func prepare(t *testing.T, postgres *servers.PostgresServer) sqlfaults.Server {
	server := sqlfaults.Server{Addr: postgres.Addr(), Admin: administer(t, postgres.URL(postgres.Addr()))}
	lab.Must(t, server.Admin("DROP TABLE IF EXISTS orders", schema, "GRANT ALL ON orders, orders_id_seq TO PUBLIC"))
	return server
}

// administer returns a function that runs statements on one connection to url.
func administer(t *testing.T, url string) func(...string) error {
	conn, err := pgconn.Connect(lab.Within(t, lab.Patience), url)
	lab.Must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	var mu sync.Mutex
	return func(statements ...string) (err error) {
		mu.Lock()
		defer mu.Unlock()
		for _, statement := range statements {
			err = errors.Join(err, conn.Exec(lab.Within(t, lab.Patience), statement).Close())
		}
		return err
	}
}

func directURL(r *lab.Route) string {
	return fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", r.ID, servers.Password, r.Addr())
}

// pooledURL gives each twin a pool of its own in PgBouncer, which keeps no prepared statements.
func pooledURL(r *lab.Route) string {
	return servers.URL("postgres", r.Addr()) + "/" + r.ID + "?sslmode=disable&default_query_exec_mode=exec"
}

func pgxClient(url func(*lab.Route) string) sqlfaults.Client[*pgxpool.Pool] {
	return sqlfaults.Client[*pgxpool.Pool]{
		Exec: pgxExec,
		Hold: func(ctx context.Context, pool *pgxpool.Pool) (func() error, error) {
			conn, err := pool.Acquire(ctx)
			return func() error {
				defer conn.Release()
				_, err := conn.Exec(ctx, sqlfaults.Write)
				return err
			}, err
		},
		Library: func(size int) lab.Library[*pgxpool.Pool] {
			size = cmp.Or(size, 8) // The default follows the number of cores.
			dsn := func(r *lab.Route) string { return fmt.Sprint(url(r), "&pool_max_conns=", size) }
			return lab.Library[*pgxpool.Pool]{
				Plain:    func(r *lab.Route) (*pgxpool.Pool, error) { return pgxpool.New(context.Background(), dsn(r)) },
				Close:    func(_ context.Context, pool *pgxpool.Pool) error { pool.Close(); return nil },
				Driver:   func(r *lab.Route) deps.Driver[*pgxpool.Pool] { return pgxdep.Driver(dsn(r)) },
				Provided: func(*lab.Route) deps.Source[*pgxpool.Pool] { return pgxdep.Provided() },
				Guards:   true,
				Call: func(ctx context.Context, pool *pgxpool.Pool, r lab.Request) error {
					_, err := pool.Exec(ctx, insert, string(r.Payload))
					return err
				},
				Benign: map[string]func(context.Context, *pgxpool.Pool, lab.Request) error{
					"too many arguments": func(ctx context.Context, pool *pgxpool.Pool, _ lab.Request) error {
						_, err := pool.Exec(ctx, insert, pgx.QueryExecModeExec, "x", "y")
						return err
					},
					"a duplicate key in a transaction": func(ctx context.Context, pool *pgxpool.Pool, _ lab.Request) error {
						return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
							_, err := tx.Exec(ctx, "INSERT INTO orders (id) VALUES (0)")
							return err
						})
					},
				},
			}
		},
	}
}

// It is not parallel, since its logins would slow those of the clean faults past their deadlines.
func TestTwins(t *testing.T) {
	shared := prepare(t, sharedServer(t))
	var (
		bare, handle   = lab.Form{Access: lab.Bare}, lab.Form{Access: lab.Handle, Optional: true}
		guarded        = lab.Form{Access: lab.Guarded, Optional: true}
		provided       = lab.Form{Access: lab.Bare, Provided: true}
		providedHandle = lab.Form{Access: lab.Handle, Provided: true, Optional: true}
	)
	// Each connection is a process here. So database/sql meets every scenario in every form on
	// MariaDB, and here those in which the server or the database driver makes a difference.
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"pgx": func(t *testing.T) {
			sqlfaults.Run(t, dialect, shared, pgxClient(directURL), sqlfaults.Selection{Forms: []lab.Form{bare, handle, guarded, provided}},
				poolerScenarios(shared, pgxClient(pooledURL))...)
		},
		"sql": func(t *testing.T) {
			sqlfaults.Run(t, dialect, shared, sqlfaults.DB("pgx", insert, directURL), sqlfaults.Selection{
				Forms: []lab.Form{bare, guarded, provided},
				Scenarios: []string{
					"round trips of 6s", "errors of the callers", "read-only", "demoted primary behind a moved name",
					"password rotated under a busy pool", "connection limit", "PgBouncer full", "PgBouncer paused",
				},
			}, poolerScenarios(shared, sqlfaults.DB("pgx", insert, pooledURL))...)
		},
		"pq": func(t *testing.T) {
			sqlfaults.Run(t, dialect, shared, sqlfaults.DB("postgres", insert, directURL), sqlfaults.Selection{
				Forms:     []lab.Form{guarded, provided, providedHandle},
				Scenarios: []string{"round trips of 3s", "stall of 16s", "errors of the callers", "pool grows while frozen"},
			})
		},
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func poolerScenarios[T any](shared sqlfaults.Server, client sqlfaults.Client[T]) []lab.Scenario[T] {
	start := func(tw *lab.Twins[T]) (pooler string) {
		pooler = servers.PgBouncer(tw.T, shared.Addr, "default_pool_size = 2")
		only := tw.Library.Only
		tw.Library = client.Library(0)
		tw.Library.Only = only
		sqlfaults.Restrict(tw, sqlfaults.Untimed)
		tw.Start(pooler)
		return pooler
	}
	troubled := func(_ lab.Form, s deps.Status) bool { return s.State == deps.Down || s.Warning != nil }
	return []lab.Scenario[T]{
		{Name: "PgBouncer full", Long: true, Script: func(tw *lab.Twins[T]) {
			start(tw)
			tw.Change(func() {})
			tw.Send(lab.Traffic[T]{Every: -1, Count: 4, Deadline: 2 * lab.Patience, Call: func(ctx context.Context, c T, _ lab.Request) error {
				return client.Exec(ctx, c, "SELECT pg_sleep(9)")
			}})
			tw.WantStatus("a sign of trouble", troubled)
			tw.Finish()
			tw.WantHealthy()
		}},
		{Name: "PgBouncer paused", Long: true, Script: func(tw *lab.Twins[T]) {
			console := administer(tw.T, servers.URL("postgres", start(tw))+"/pgbouncer?sslmode=disable")
			tw.Change(func() { lab.Must(tw.T, console("PAUSE")) })
			tw.Send(lab.Traffic[T]{Every: 2 * time.Second, Deadline: 2 * lab.Patience})
			tw.WantStatus("a sign of trouble", troubled)
			tw.Wait(8 * time.Second)
			lab.Must(tw.T, console("RESUME"))
			tw.WantBackWithin(2 * time.Second)
			tw.Wait(4 * time.Second)
			tw.WantHealthy()
		}},
	}
}

func TestPgBouncerRejectsAWrongPassword(t *testing.T) {
	t.Parallel()
	url := servers.URL("postgres", servers.PgBouncer(t, newDatabase(t).Addr())) + "/shop?sslmode=disable"
	lab.Open(t, pgxdep.Driver(url))
	lab.WantMisconfigured[*pgxpool.Pool](t, pgxdep.Driver(strings.Replace(url, "@", "-wrong@", 1)), "check the credentials")
}

//go:build long

package postgres_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/watch"
)

func pgxExec(ctx context.Context, pool *pgxpool.Pool, statement string) error {
	_, err := pool.Exec(ctx, statement)
	return err
}

func pgxDriver(dsn string) deps.Driver[*pgxpool.Pool] {
	return pgxdep.Driver(dsn, func(config *pgxpool.Config) { config.MaxConns = poolSize })
}

func pgxSetup(d *database) lab.Setup[*pgxpool.Pool] {
	r := setup(d, pgxExec)
	scan := func(query string, args ...any) func(context.Context, *pgxpool.Pool) error {
		return func(ctx context.Context, pool *pgxpool.Pool) error {
			return pool.QueryRow(ctx, query, args...).Scan(new(int))
		}
	}
	r.Benign["no rows"] = scan("SELECT 1 WHERE false")
	r.Benign["wrong destination"] = scan("SELECT NULL::int")
	r.Benign["wrong argument"] = scan("SELECT $1::int", struct{}{})
	r.Benign["missing argument"] = scan("SELECT $1::int + $2::int", 1)
	r.Benign["missing destination"] = scan("SELECT 1, 2")
	return r
}

func TestPgxDriver(t *testing.T) {
	t.Parallel()
	lab.Run(t, func(t *testing.T) lab.Setup[*pgxpool.Pool] {
		d := cleanDatabase(t)
		r := pgxSetup(d)
		r.Source, r.Misconfigured = pgxDriver(d.url), misconfigured(d, pgxDriver)
		return r
	})
}

func TestPgxProvided(t *testing.T) {
	t.Parallel()
	lab.Run(t, func(t *testing.T) lab.Setup[*pgxpool.Pool] {
		d := cleanDatabase(t)
		r := pgxSetup(d)
		r.Source = pgxdep.Provided()
		graph := func(dsn string) fx.Option {
			return fx.Provide(func(lc fx.Lifecycle) (*pgxpool.Pool, error) {
				pool, err := pgxpool.New(context.Background(), dsn+"&pool_max_conns=4&connect_timeout=2")
				lc.Append(fx.StopHook(func() { go pool.Close() })) // which blocks on a frozen server
				return pool, err
			})
		}
		r.Graph, r.Misconfigured = graph(d.url), misbuilt[*pgxpool.Pool](d, graph)
		return r
	})
}

func TestPgxCheckClearsHalfOpenConnections(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	wantSweep(d, pgxDriver(d.url), pgxExec)
}

func TestPgxTooManyConnections(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	wantBusyIsUp(d, pgxDriver(d.ordinaryURL()), pgxExec)
}

func TestPgxTimedOutQueriesGiveUpTheirPlaces(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	pool := lab.Open(t, pgxdep.Driver(d.url+"&pool_max_conns=1"))
	conn, err := pool.Acquire(t.Context())
	lab.Must(t, err)
	d.proxy.FailOver()
	if err := conn.Ping(lab.Within(t, lab.Attempt)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a ping on a half-open connection: %v", err)
	}
	conn.Release()
	lab.Must(t, pgxExec(lab.Within(t, 10*time.Second), pool, write)) // pgx alone takes 15s
}

func TestPgxDialsIntoABlackHoleGiveUpTheirPlaces(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	hole, err := net.Listen("tcp", "127.0.0.1:0") // It accepts connections, and never reads them.
	lab.Must(t, err)
	defer hole.Close()
	var inHole atomic.Bool
	handle, _ := lab.Watch[*pgxpool.Pool](t, pgxdep.Driver(d.url+"&pool_max_conns=1", func(config *pgxpool.Config) {
		config.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			if inHole.Load() && !watch.IsCheck(ctx) {
				addr = hole.Addr().String()
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}
	}))
	lab.Await(t, handle, deps.Up)
	pool := clientOf(t, handle)
	inHole.Store(true)
	if pgxExec(lab.Within(t, lab.Attempt), pool, write) == nil {
		t.Fatal("the dial got through")
	}
	inHole.Store(false)
	lab.Must(t, pgxExec(lab.Within(t, lab.Patience), pool, write)) // pgx alone takes two minutes.
}

func TestPgxCloseCutsALeakedTransaction(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	driver := pgxDriver(d.url)
	pool, err := driver.New()
	lab.Must(t, err)
	tx, err := pool.Begin(t.Context())
	lab.Must(t, err)
	_, err = tx.Exec(t.Context(), "LOCK orders")
	lab.Must(t, err)

	lab.WantError(t, driver.Close(lab.Within(t, lab.Attempt), pool), "cut 1 of", d.proxy.Addr())
	d.admin(write) // the lock is gone
	if tx.Commit(t.Context()) == nil {
		t.Error("the transaction outlived the pool")
	}
}

func TestPgxCloseLetsAQueryEnd(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	driver := pgxDriver(d.url)
	pool, err := driver.New()
	lab.Must(t, err)
	finish, closed := saturate(d, pgxExec, pool, 1), make(chan error)
	go func() { closed <- driver.Close(lab.Within(t, lab.Patience), pool) }()
	lab.Eventually(t, "the pool to refuse calls", func() bool { return pool.Ping(t.Context()) != nil })
	lab.Must(t, finish())
	lab.Must(t, <-closed)
}

func TestPgxCheckRunsBeforeConnect(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	lab.Open(t, pgxdep.Driver("postgres://"+servers.User+"@"+d.Addr()+"/postgres", func(config *pgxpool.Config) {
		config.BeforeConnect = func(_ context.Context, config *pgx.ConnConfig) error {
			config.Password = servers.Password
			return nil
		}
	}))
}

func TestPgxCheckGetsPastASilentHost(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.proxy.Freeze()
	handle, _ := lab.Watch[*pgxpool.Pool](t, pgxDriver(d.URL(d.proxy.Addr()+","+d.Addr())+"&connect_timeout=1"))
	lab.Await(t, handle, deps.Up)
}

func (d *database) setReadOnly(value string) {
	d.admin("ALTER SYSTEM SET default_transaction_read_only = "+value, "SELECT pg_reload_conf()")
}

func TestPgxRequirePrimaryRefusesAStandby(t *testing.T) {
	t.Parallel()
	d := newOwnDatabase(t)
	d.Stop()
	d.StartAsStandby()
	lab.Open(t, pgxDriver(d.url)) // without the option, it will do

	handle, _ := lab.Watch[*pgxpool.Pool](t, pgxdep.Driver(d.url, pgxdep.RequirePrimary))
	if status := lab.Await(t, handle, deps.Down); status.Misconfigured {
		t.Errorf("a standby may yet be promoted: %v", status.Err)
	}
	d.admin("SELECT pg_promote()")
	lab.Await(t, handle, deps.Up)
}

func TestPgxRequirePrimaryNoticesADemotion(t *testing.T) {
	t.Parallel()
	d := newOwnDatabase(t)
	driver := pgxdep.Driver(d.url, pgxdep.RequirePrimary)
	pool := lab.Open(t, driver)
	lab.Must(t, saturate(d, pgxExec, pool, 3)())
	finish := saturate(d, pgxExec, pool, 1)

	d.setReadOnly("on")
	lab.Eventually(t, "a check to notice", func() bool {
		return errors.Is(driver.Check(lab.Within(t, lab.Patience), pool), pgconn.ErrReadOnlyConnection)
	})
	lab.Must(t, finish())
	lab.Eventually(t, "the read-only connections to close", func() bool { return pool.Stat().TotalConns() == 0 })
}

func TestPgxRequirePrimaryFollowsASwitchover(t *testing.T) {
	t.Parallel()
	for name, notice := range map[string]func(context.Context, deps.Driver[*pgxpool.Pool], *pgxpool.Pool) error{
		"by a check": func(ctx context.Context, driver deps.Driver[*pgxpool.Pool], pool *pgxpool.Pool) error {
			return driver.Check(ctx, pool)
		},
		"by a write": func(ctx context.Context, _ deps.Driver[*pgxpool.Pool], pool *pgxpool.Pool) error {
			return pgxExec(ctx, pool, write)
		},
	} {
		t.Run(name, func(t *testing.T) {
			old, next := newOwnDatabase(t), newOwnDatabase(t)
			next.admin("ALTER SCHEMA "+next.name+" RENAME TO "+old.name, "CREATE TABLE "+old.name+".only_on_next ()")
			driver := pgxdep.Driver(old.URL(old.Addr()+","+next.Addr()), pgxdep.RequirePrimary)
			pool := lab.Open(t, driver)
			onNext := func() bool { return pgxExec(t.Context(), pool, "TABLE only_on_next") == nil }
			if onNext() {
				t.Fatal("the pool began on the second host")
			}
			old.setReadOnly("on")
			lab.Eventually(t, "the pool to move", func() bool { return notice(t.Context(), driver, pool) == nil && onNext() })
		})
	}
}

func TestPgxClosesAPoolThatWasBuiltElsewhere(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	pool, err := pgxpool.New(t.Context(), d.url)
	lab.Must(t, err)
	lab.Must(t, pgxdep.Driver(d.url).Close(lab.Within(t, lab.Patience), pool))
	lab.WantError(t, pool.Ping(t.Context()), "closed")
}

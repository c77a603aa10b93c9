//go:build long

package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

// guarded is a running service with one optional, guarded dependency.
type guarded[T any] struct {
	*deps.Handle[T]
	t        *testing.T
	registry *deps.Registry
	admin    *admin.Handler
}

func startGuarded[T any](t *testing.T, driver deps.Driver[T], opts ...deps.Option) (client T, g *guarded[T]) {
	g = &guarded[T]{t: t}
	opts = append([]deps.Option{deps.Guarded(), deps.Backoff(10*time.Millisecond, 200*time.Millisecond)}, opts...)
	lab.Must(t, lab.NewService(t, deps.Optional("db", driver, opts...), admin.Module(admin.Config{}),
		fx.Populate(&client, &g.Handle, &g.registry, &g.admin)).Start())
	return client, g
}

// guard returns once the dependency is Up.
func guard[T any](t *testing.T, driver deps.Driver[T], opts ...deps.Option) (T, *guarded[T]) {
	client, g := startGuarded(t, driver, opts...)
	lab.Await(t, g.Handle, deps.Up)
	return client, g
}

func clientOf[T any](t *testing.T, handle *deps.Handle[T]) T {
	client, err := deps.Call(t.Context(), handle, func(_ context.Context, client T) (T, error) { return client, nil })
	lab.Must(t, err)
	return client
}

func (g *guarded[T]) calls(outcome string) int {
	w := httptest.NewRecorder()
	g.admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	match := regexp.MustCompile(`readyfx_dependency_calls_total\{.*outcome="` + outcome + `".*\} (\d+)`).FindStringSubmatch(w.Body.String())
	if match == nil {
		g.t.Fatalf("no count of %q in:\n%s", outcome, w.Body)
	}
	n, err := strconv.Atoi(match[1])
	lab.Must(g.t, err)
	return n
}

// wantCounted requires that call adds n to the calls with that outcome.
func (g *guarded[T]) wantCounted(outcome string, n int, call func()) {
	g.t.Helper()
	before := g.calls(outcome)
	call()
	if got := g.calls(outcome) - before; got != n {
		g.t.Errorf("%d calls were counted as %q, want %d", got, outcome, n)
	}
}

// queries is code of the kind that sqlc generates, which knows nothing of readyfx.
type queries struct {
	// statements each make one call, in one of the client's ways.
	statements map[string]func(context.Context) error
	exec       func(ctx context.Context, statement string) error
	// transact runs meanwhile between two writes of one transaction.
	transact func(ctx context.Context, meanwhile func()) error
}

func sqlQueries(db *sql.DB) queries {
	return queries{
		exec: func(ctx context.Context, statement string) error { return sqlExec(ctx, db, statement) },
		statements: map[string]func(context.Context) error{
			"ping": db.PingContext,
			"exec": func(ctx context.Context) error { _, err := db.ExecContext(ctx, insert, "x"); return err },
			"row":  func(ctx context.Context) error { return db.QueryRowContext(ctx, "SELECT $1::int", 1).Scan(new(int)) },
			"prepared on a connection": func(ctx context.Context) error {
				conn, err := db.Conn(ctx)
				if err != nil {
					return err
				}
				defer conn.Close()
				stmt, err := conn.PrepareContext(ctx, "SELECT generate_series(1, $1::int)")
				if err != nil {
					return err
				}
				defer stmt.Close()
				return stmt.QueryRowContext(ctx, 3).Scan(new(int))
			},
		},
		transact: func(ctx context.Context, meanwhile func()) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			_, first := tx.ExecContext(ctx, write)
			meanwhile()
			_, second := tx.ExecContext(ctx, write)
			return errors.Join(first, second, tx.Commit())
		},
	}
}

func pgxQueries(pool *pgxpool.Pool) queries {
	return queries{
		exec: func(ctx context.Context, statement string) error { return pgxExec(ctx, pool, statement) },
		statements: map[string]func(context.Context) error{
			"ping": pool.Ping,
			"exec": func(ctx context.Context) error { _, err := pool.Exec(ctx, insert, "x"); return err },
			"row":  func(ctx context.Context) error { return pool.QueryRow(ctx, "SELECT $1::int", 1).Scan(new(int)) },
			"batch": func(ctx context.Context) error {
				batch := new(pgx.Batch)
				batch.Queue(write)
				batch.Queue(write)
				return pool.SendBatch(ctx, batch).Close()
			},
			"copy": func(ctx context.Context) error {
				_, err := pool.CopyFrom(ctx, pgx.Identifier{"orders"}, []string{"note"}, pgx.CopyFromRows([][]any{{"x"}}))
				return err
			},
		},
		transact: func(ctx context.Context, meanwhile func()) error {
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				_, first := tx.Exec(ctx, write)
				meanwhile()
				_, second := tx.Exec(ctx, write)
				return errors.Join(first, second)
			})
		},
	}
}

func TestGuarded(t *testing.T) {
	t.Parallel()
	server := newDatabase(t)
	for _, name := range []string{"pgx", "postgres"} {
		t.Run("sql on "+name, func(t *testing.T) {
			testGuarded(t, server, func(dsn string) deps.Driver[*sql.DB] { return sqldep.Driver(name, dsn) }, sqlQueries)
		})
	}
	t.Run("pgx", func(t *testing.T) {
		testGuarded(t, server, func(dsn string) deps.Driver[*pgxpool.Pool] { return pgxdep.Driver(dsn) }, pgxQueries)
	})
}

func testGuarded[T any](t *testing.T, server *database, driver func(dsn string) deps.Driver[T], use func(T) queries) {
	t.Parallel()
	url := server.URL(server.Addr())
	wantRefused := func(t *testing.T, g *guarded[T], q queries) {
		t.Helper()
		for name, statement := range q.statements {
			g.wantCounted("refused", 1, func() {
				if err := statement(t.Context()); !errors.Is(err, deps.ErrUnavailable) {
					t.Errorf("%s: got %v, want a refusal", name, err)
				}
			})
		}
	}
	for name, test := range map[string]func(*testing.T){
		"each call counts once": func(t *testing.T) {
			client, g := guard(t, driver(url), deps.Breaker(breaker.Config{Timeout: lab.Patience}))
			q := use(client)
			for _, statement := range q.statements {
				g.wantCounted("success", 1, func() { lab.Must(t, statement(t.Context())) })
				g.wantCounted("success", 1, func() {
					lab.Must(t, g.Do(t.Context(), func(ctx context.Context, _ T) error { return statement(ctx) }))
				})
			}
			g.wantCounted("success", 1, func() { lab.Must(t, q.transact(t.Context(), func() {})) })
			g.wantCounted("success", 1, func() { lab.WantError(t, q.exec(t.Context(), "SELECT 1/0"), "zero") })
		},
		"a transaction outlasts Off": func(t *testing.T) {
			client, g := guard(t, driver(url))
			q := use(client)
			lab.Must(t, q.transact(t.Context(), func() {
				lab.Must(t, g.registry.Switch("db", false))
				wantRefused(t, g, q) // These need a new connection.
			}))
			wantRefused(t, g, q) // These find an idle one.
			lab.Must(t, g.registry.Switch("db", true))
			lab.Await(t, g.Handle, deps.Up)
			lab.Must(t, q.exec(t.Context(), write))
		},
		"a frozen server": func(t *testing.T) {
			proxy := lab.Proxy(t, server.Addr())
			client, g := guard(t, driver(server.URL(proxy.Addr())), deps.Breaker(breaker.Config{Failures: 1, OpenFor: time.Second}))
			q := use(client)
			lab.Must(t, q.exec(t.Context(), write))
			proxy.Freeze()
			g.wantCounted("failure", 1, func() { lab.WantError(t, q.exec(lab.Within(t, lab.Attempt), write)) })
			lab.Eventually(t, "a refusal", func() bool { return errors.Is(q.exec(lab.Within(t, lab.Attempt), write), deps.ErrUnavailable) })
			lab.Eventually(t, "a trial to end at its deadline", func() bool {
				return errors.Is(q.exec(lab.Within(t, lab.Attempt), write), context.DeadlineExceeded)
			})
			proxy.Restore()
			lab.Eventually(t, "a write", func() bool { return q.exec(t.Context(), write) == nil })
		},
		"the timeout bounds each step that has no deadline": func(t *testing.T) {
			const timeout = time.Second
			client, g := guard(t, driver(url), deps.Breaker(breaker.Config{Timeout: timeout, Failures: -1, FailureRatio: -1}))
			q, slow := use(client), make(chan error, 1)
			go func() { slow <- q.exec(lab.Within(t, lab.Patience), "SELECT pg_sleep(1.2)") }()
			lab.Eventually(t, "a long transaction of short steps", func() bool {
				return q.transact(t.Context(), func() { time.Sleep(timeout * 6 / 5) }) == nil
			})
			lab.Must(t, <-slow)
			g.wantCounted("failure", 1, func() { lab.WantError(t, q.exec(t.Context(), "SELECT pg_sleep(60)")) })
		},
		"a malformed address": func(t *testing.T) {
			client, g := startGuarded(t, driver(""))
			lab.WantError(t, lab.Await(t, g.Handle, deps.Down).Err, "empty")
			wantRefused(t, g, use(client))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestGuardedPgxFreesTheSlotOfAHijackedConnection(t *testing.T) {
	t.Parallel()
	pool, _ := guard(t, pgxdep.Driver(newDatabase(t).url), deps.Breaker(breaker.Config{MaxConcurrent: 1}))
	conn, err := pool.Acquire(t.Context())
	lab.Must(t, err)
	hijacked := conn.Hijack()
	if err := pool.Ping(t.Context()); !errors.Is(err, breaker.ErrFull) {
		t.Errorf("got %v, want a full breaker", err)
	}
	lab.Must(t, hijacked.Close(t.Context()))
	lab.Eventually(t, "the slot", func() bool { return pool.Ping(t.Context()) == nil })
}

func TestTheDrillReachesStubs(t *testing.T) {
	url := newDatabase(t).url
	db, err := sql.Open("pgx", url)
	lab.Must(t, err)
	defer db.Close()
	pool, err := pgxpool.New(t.Context(), url)
	lab.Must(t, err)
	defer pool.Close()

	var uses map[string]queries
	drill.Run(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}),
			deps.Optional("sql", sqldep.Driver("pgx", ""), deps.Guarded()), drill.Stub("sql", db),
			deps.Critical("pgx", lab.Patience, pgxdep.Driver(""), deps.Guarded()), drill.Stub("pgx", pool),
			fx.Invoke(func(db *sql.DB, pool *pgxpool.Pool) {
				uses = map[string]queries{"sql": sqlQueries(db), "pgx": pgxQueries(pool)}
			}))
	}, drill.Within(lab.Patience), drill.Check(func(t *testing.T, scene drill.Scene) {
		for name, q := range uses {
			var want error
			if slices.Contains(scene.Faulted, name) {
				want = deps.ErrUnavailable
			}
			for way, statement := range q.statements {
				if err := statement(t.Context()); !errors.Is(err, want) {
					t.Errorf("%s, %s: got %v, want %v", name, way, err, want)
				}
			}
		}
	}))
	lab.Must(t, errors.Join(db.Ping(), pool.Ping(t.Context())))
}

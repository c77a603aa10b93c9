//go:build long

package postgres_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// pooled is a guarded client of PgBouncer, with a proxy on each side of that.
type pooled struct {
	url            string
	before, behind *faultproxy.Proxy
	status         func() deps.Status
	query          func(context.Context) error
}

func guardPooled[T any](t *testing.T, driver func(url string) deps.Driver[T], query func(context.Context, T) error) pooled {
	p := pooled{behind: lab.Proxy(t, sharedServer(t).Addr())}
	p.before = lab.Proxy(t, servers.PgBouncer(t, p.behind.Addr()))
	p.url = servers.URL("postgres", p.before.Addr())
	var handle *deps.Handle[T]
	var client T
	lab.Must(t, lab.NewService(t, fx.Populate(&handle, &client), deps.Optional("db", driver(p.url+"/shop?sslmode=disable"),
		deps.Guarded(), deps.CheckEvery(100*time.Millisecond), deps.AttemptTimeout(2*time.Second))).Start())
	p.status, p.query = handle.Status, func(ctx context.Context) error { return query(ctx, client) }
	lab.Eventually(t, "a query", func() bool { return p.query(lab.Within(t, lab.Patience)) == nil })
	return p
}

func eachPooled(t *testing.T, test func(*testing.T, pooled)) {
	t.Parallel()
	querySQL := func(ctx context.Context, db *sql.DB) error {
		_, err := db.ExecContext(ctx, "SELECT 1")
		return err
	}
	for _, name := range []string{"pgx", "postgres"} {
		t.Run("sql on "+name, func(t *testing.T) {
			t.Parallel()
			test(t, guardPooled(t, func(url string) deps.Driver[*sql.DB] { return sqldep.Driver(name, url) }, querySQL))
		})
	}
	t.Run("pgx", func(t *testing.T) {
		t.Parallel()
		test(t, guardPooled(t, func(url string) deps.Driver[*pgxpool.Pool] { return pgxdep.Driver(url) },
			func(ctx context.Context, pool *pgxpool.Pool) error { return pgxExec(ctx, pool, "SELECT 1") }))
	})
}

func TestAPausedPoolerRefusesNoCall(t *testing.T) {
	eachPooled(t, func(t *testing.T, p pooled) {
		plain, err := pgxpool.New(t.Context(), p.url+"/shop?sslmode=disable")
		lab.Must(t, err)
		defer plain.Close()
		console := administer(t, p.url+"/pgbouncer?sslmode=disable")
		lab.Must(t, console("PAUSE"))
		awaitCheck := func() {
			last := p.status().LastCheck
			lab.Eventually(t, "a check", func() bool { return p.status().LastCheck.After(last) })
		}
		for range 5 {
			awaitCheck()
		}

		ctx, results := lab.Within(t, lab.Patience), make(chan error, 4)
		go func() { results <- plain.Ping(ctx) }()
		for range cap(results) - 1 { // One alone could be admitted as a trial.
			go func() { results <- p.query(ctx) }()
		}
		awaitCheck()
		paused := p.status()
		lab.Must(t, console("RESUME"))
		for range cap(results) {
			lab.Must(t, <-results)
		}
		lab.WantError(t, paused.Warning, "paused")
	})
}

func TestAPoolerWithoutItsServerIsDown(t *testing.T) {
	eachPooled(t, func(t *testing.T, p pooled) {
		p.behind.Refuse()
		lab.Eventually(t, "Down", func() bool { return p.status().State == deps.Down })
	})
}

func TestAFrozenPoolerIsDown(t *testing.T) {
	eachPooled(t, func(t *testing.T, p pooled) {
		p.behind.Freeze()
		lab.Eventually(t, "a queued check", func() bool { return p.status().Warning != nil })
		p.before.Freeze()
		lab.Eventually(t, "Down", func() bool { return p.status().State == deps.Down })
		p.before.Refuse()
	})
}

func TestAFrozenServerBehindAPoolerIsDownOnceCallsFail(t *testing.T) {
	eachPooled(t, func(t *testing.T, p pooled) {
		p.behind.Freeze()
		lab.Eventually(t, "Down", func() bool {
			lab.WantError(t, p.query(lab.Within(t, 200*time.Millisecond)))
			return p.status().State == deps.Down
		})
		p.before.Refuse()
	})
}

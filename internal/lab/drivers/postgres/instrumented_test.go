//go:build long

package postgres_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/XSAM/otelsql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestConnectorThatFetchesItsPassword(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	config, err := pgx.ParseConfig("postgres://" + servers.User + "@" + d.proxy.Addr() + "/postgres?sslmode=disable&search_path=" + d.name)
	lab.Must(t, err)
	db, g := guard(t, sqldep.Connector(stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(func(_ context.Context, config *pgx.ConnConfig) error {
		config.Password = servers.Password
		return nil
	}))), deps.CheckEvery(100*time.Millisecond))
	conn, err := db.Conn(t.Context())
	lab.Must(t, err)
	lab.Must(t, conn.Raw(func(raw any) error { return sqldep.Unwrap(raw).(*stdlib.Conn).Conn().Ping(t.Context()) }))
	lab.Must(t, conn.Close())

	d.proxy.Refuse()
	lab.Await(t, g.Handle, deps.Down)
	lab.Eventually(t, "a refusal", func() bool { return errors.Is(sqlExec(t.Context(), db, write), deps.ErrUnavailable) })
	d.proxy.Restore()
	lab.Eventually(t, "a write", func() bool { return sqlExec(t.Context(), db, write) == nil })
}

func TestOtelsqlSeesEveryCallAndHidesNoDemotion(t *testing.T) {
	t.Parallel()
	d, spans := newOwnDatabase(t), tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	traced := otelsql.WrapDriver(stdlib.GetDefaultDriver(), otelsql.WithTracerProvider(provider))
	connector, err := traced.(driver.DriverContext).OpenConnector(d.url)
	lab.Must(t, err)
	db, g := guard(t, sqldep.Connector(connector), deps.CheckEvery(100*time.Millisecond))

	ctx, request := provider.Tracer("test").Start(t.Context(), "request")
	lab.Must(t, sqlQueries(db).transact(ctx, func() {}))
	var seen []string
	for _, span := range spans.Ended() {
		if span.Parent().SpanID() == request.SpanContext().SpanID() && !strings.Contains(span.Name(), "connect") && !strings.Contains(span.Name(), "reset") {
			seen = append(seen, span.Name())
		}
	}
	if got, want := strings.Join(seen, " "), "sql.conn.begin_tx sql.conn.exec sql.conn.exec sql.tx.commit"; got != want {
		t.Errorf("the spans are %s, want %s", got, want)
	}

	d.setReadOnly("on")
	lab.Eventually(t, "a Warning", func() bool { return strings.Contains(fmt.Sprint(g.Status().Warning), "read-only") })
}

// countingTracer counts the ends of the service's own calls, if it has seen them start.
type countingTracer struct {
	mu    sync.Mutex
	ended map[string]int
}

type startedKey string

func (*countingTracer) start(ctx context.Context, kind string) context.Context {
	return context.WithValue(ctx, startedKey(kind), true)
}

func (c *countingTracer) end(ctx context.Context, kind string, err error) {
	if errors.Is(err, deps.ErrUnavailable) {
		defer c.end(c.start(ctx, "refusal"), "refusal", nil)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Value(startedKey(kind)) != nil && !watch.IsCheck(ctx) {
		c.ended[kind]++
	}
}

func (c *countingTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return c.start(ctx, "query")
}

func (c *countingTracer) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	c.end(ctx, "query", data.Err)
}

func (c *countingTracer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return c.start(ctx, "batch")
}

func (c *countingTracer) TraceBatchQuery(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchQueryData) {
	c.end(ctx, "batch", data.Err)
}

func (c *countingTracer) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	c.end(ctx, "batch", data.Err)
}

func (c *countingTracer) TraceCopyFromStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	return c.start(ctx, "copy")
}

func (c *countingTracer) TraceCopyFromEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceCopyFromEndData) {
	c.end(ctx, "copy", data.Err)
}

func (c *countingTracer) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	return c.start(ctx, "acquire")
}

func (c *countingTracer) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	c.end(ctx, "acquire", data.Err)
}

func TestPgxTracerSeesEveryCall(t *testing.T) {
	t.Parallel()
	tracer := &countingTracer{ended: map[string]int{}}
	pool, g := guard(t, pgxdep.Driver(newDatabase(t).url, func(config *pgxpool.Config) { config.ConnConfig.Tracer = tracer }))
	for _, statement := range pgxQueries(pool).statements {
		lab.Must(t, statement(t.Context()))
	}
	lab.Must(t, g.registry.Switch("db", false))
	lab.WantError(t, pool.Ping(t.Context()), "unavailable")

	tracer.mu.Lock()
	defer tracer.mu.Unlock()
	if want := map[string]int{"acquire": 6, "refusal": 1, "query": 2, "batch": 3, "copy": 1}; !maps.Equal(tracer.ended, want) {
		t.Errorf("got %v, want %v", tracer.ended, want)
	}
}

func TestPgxWarnsOfWritesToAServerThatWasNeverWritable(t *testing.T) {
	t.Parallel()
	d := newOwnDatabase(t)
	d.Stop()
	d.StartAsStandby()
	handle, _ := lab.Watch[*pgxpool.Pool](t, pgxdep.Driver(d.url))
	lab.Eventually(t, "a replica to be healthy", func() bool { s := handle.Status(); return s.State == deps.Up && s.Warning == nil })
	lab.WantError(t, pgxExec(t.Context(), clientOf(t, handle), write), "25006")
	lab.Eventually(t, "a Warning", func() bool { return strings.Contains(fmt.Sprint(handle.Status().Warning), "read-only") })
}

func TestAUserWhoMayRunNoCallHasAWarning(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	url := d.ordinaryURL()
	const read = "SELECT * FROM orders"
	allow := func() { d.admin("GRANT SELECT ON orders TO " + d.name) }
	lab.WantDenials(t, pgxdep.Driver(url), func(ctx context.Context, pool *pgxpool.Pool) error { return pgxExec(ctx, pool, read) }, "42501", allow)
	d.admin("REVOKE SELECT ON orders FROM " + d.name)
	lab.WantDenials(t, sqldep.Driver("pgx", url), func(ctx context.Context, db *sql.DB) error {
		_, err := db.ExecContext(ctx, read)
		return err
	}, "42501", allow)
}

func TestChecksLetIdleConnectionsExpire(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	const idleTime = 500 * time.Millisecond
	var db *sql.DB
	var pool *pgxpool.Pool
	often := deps.CheckEvery(50 * time.Millisecond)
	lab.Must(t, lab.NewService(t, fx.Populate(&db, &pool),
		deps.Critical("sql", lab.Patience, sqldep.Driver("pgx", d.url), often),
		deps.Critical("pgx", lab.Patience, pgxdep.Driver(d.url+"&pool_max_conn_idle_time=500ms&pool_health_check_period=100ms"), often),
	).Start())
	db.SetConnMaxIdleTime(idleTime)
	lab.Must(t, errors.Join(sqlExec(t.Context(), db, write), pgxExec(t.Context(), pool, write)))
	lab.Eventually(t, "the connections to expire", func() bool { return db.Stats().MaxIdleTimeClosed > 0 && pool.Stat().MaxIdleDestroyCount() > 0 })
}

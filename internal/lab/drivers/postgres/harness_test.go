package postgres_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	poolSize = 4
	write    = "INSERT INTO orders DEFAULT VALUES"
	slowWork = "SELECT pg_advisory_xact_lock_shared(1)"
)

// database is a server with a table, behind a proxy.
type database struct {
	*servers.PostgresServer
	t     *testing.T
	proxy *faultproxy.Proxy
	url   string
}

func newDatabase(t *testing.T) *database {
	d := &database{PostgresServer: servers.Postgres(t), t: t}
	d.proxy = lab.Proxy(t, d.Addr())
	d.url = d.URL(d.proxy.Addr())
	d.admin("CREATE TABLE orders (id serial PRIMARY KEY); INSERT INTO orders VALUES (0)")
	return d
}

// connect goes past the proxy.
func (d *database) connect() *pgx.Conn {
	conn, err := pgx.Connect(lab.Within(d.t, lab.Patience), d.URL(d.Addr()))
	lab.Must(d.t, err)
	d.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func (d *database) admin(statements ...string) {
	d.t.Helper()
	conn := d.connect()
	for _, statement := range statements {
		_, err := conn.Exec(lab.Within(d.t, lab.Patience), statement)
		lab.Must(d.t, err)
	}
}

// ordinaryURL returns the URL for a user whom, unlike a superuser, a connection limit can bind.
func (d *database) ordinaryURL() string {
	d.admin("CREATE USER few PASSWORD '" + servers.Password + "'")
	return strings.Replace(d.url, servers.User+":", "few:", 1)
}

// exec runs a statement through a service's client.
type exec[T any] func(ctx context.Context, client T, statement string) error

// saturate holds n connections in queries that wait for a lock.
func saturate[T any](d *database, run exec[T], client T, n int) (finish func() error) {
	holder, ctx := d.connect(), d.t.Context()
	_, err := holder.Exec(ctx, "SELECT pg_advisory_lock(1)")
	lab.Must(d.t, err)
	results := make(chan error, n)
	for range n {
		go func() { results <- run(ctx, client, slowWork) }()
	}
	lab.Eventually(d.t, "the queries to block", func() bool {
		var waiting int
		lab.Must(d.t, holder.QueryRow(ctx, "SELECT count(*) FROM pg_locks WHERE NOT granted").Scan(&waiting))
		return waiting == n
	})
	return func() error {
		err := holder.Close(ctx)
		for range n {
			err = errors.Join(err, <-results)
		}
		return err
	}
}

// rig is what the two clients' rigs share.
func rig[T any](d *database, run exec[T]) lab.Rig[T] {
	statement := func(text string) func(context.Context, T) error {
		return func(ctx context.Context, client T) error { return run(ctx, client, text) }
	}
	return lab.Rig[T]{
		Proxies: []*faultproxy.Proxy{d.proxy},
		Call: func(ctx context.Context, client T) error {
			// Only its deadline ends a query on a half-open connection.
			ctx, cancel := context.WithTimeout(ctx, lab.Attempt)
			defer cancel()
			return run(ctx, client, write)
		},
		Restart: func(meanwhile func()) {
			d.Stop()
			meanwhile()
			d.Start()
		},
		Saturate: func(client T) func() error { return saturate(d, run, client, poolSize) },
		Benign: map[string]func(context.Context, T) error{
			"duplicate key":     statement("INSERT INTO orders VALUES (0)"),
			"division by zero":  statement("SELECT 1/0"),
			"missing table":     statement("SELECT * FROM nowhere"),
			"statement timeout": statement("SET LOCAL statement_timeout = 1; SELECT pg_sleep(10)"),
		},
	}
}

// misconfigured are the DSNs that every PostgreSQL client must give up on.
func misconfigured[T any](d *database, driver func(dsn string) deps.Driver[T]) map[string]lab.Misconfiguration[T] {
	changed := func(from, to, says string) lab.Misconfiguration[T] {
		return lab.Misconfiguration[T]{Driver: driver(strings.Replace(d.url, from, to, 1)), Says: says}
	}
	// A client would take these for some other server, so none that accepts one gets to dial.
	malformed := func(dsn, says string) lab.Misconfiguration[T] {
		_, err := driver(dsn).New()
		lab.WantError(d.t, err, says)
		return lab.Misconfiguration[T]{Driver: driver(dsn), Says: says}
	}
	host, port, _ := strings.Cut(d.proxy.Addr(), ":")
	return map[string]lab.Misconfiguration[T]{
		"password":       changed("@", "-wrong@", "check the credentials"),
		"user":           changed(servers.User+":", "nobody:", d.proxy.Addr()),
		"database":       changed("/postgres?", "/nowhere?", "check the database name"),
		"parameter":      changed("?", "?colour=red&", "colour"),
		"TLS mode":       changed("disable", "sometimes", "sslmode"),
		"TLS required":   changed("disable", "require", "TLS mode"),
		"@ in password":  malformed(strings.Replace(d.url, "-", "@", 1), "percent-encode"),
		"space in value": malformed("host="+host+" port="+port+" password="+strings.ReplaceAll(servers.Password, "-", " "), "quotes"),
		"empty":          malformed("", "empty"),
	}
}

// misbuilt are the faulty pools that a graph can build, since their DSNs parse.
func misbuilt[T any](d *database, graph func(dsn string) fx.Option) map[string]lab.Misconfiguration[T] {
	return map[string]lab.Misconfiguration[T]{
		"password": {Graph: graph(strings.Replace(d.url, "@", "-wrong@", 1)), Says: "check the credentials"},
		"database": {Graph: graph(strings.Replace(d.url, "/postgres?", "/nowhere?", 1)), Says: "check the database name"},
	}
}

// wantSweep fills the pool with connections that then turn half-open, and requires one check to clear them.
func wantSweep[T any](d *database, driver deps.Driver[T], run exec[T]) {
	client := lab.Open(d.t, driver)
	lab.Must(d.t, saturate(d, run, client, poolSize)())
	d.proxy.FailOver()
	lab.Must(d.t, driver.Check(lab.Within(d.t, 5*lab.Attempt), client))
	lab.Must(d.t, saturate(d, run, client, poolSize)())
}

// wantBusyIsUp requires a server at its limit to pass only for a service that has a connection.
func wantBusyIsUp[T any](d *database, driver deps.Driver[T], run exec[T]) {
	client := lab.Open(d.t, driver)
	finish := saturate(d, run, client, 1)
	d.admin("ALTER USER few CONNECTION LIMIT 0")
	lab.Must(d.t, driver.Check(lab.Within(d.t, lab.Patience), client))

	latecomer, _ := lab.Watch[T](d.t, driver)
	status := lab.Await(d.t, latecomer, deps.Down)
	lab.WantError(d.t, status.Err, "too many connections")
	if status.Misconfigured {
		d.t.Errorf("a busy server reads as Misconfigured: %v", status.Err)
	}
	lab.Must(d.t, finish())
	d.admin("ALTER USER few CONNECTION LIMIT -1")
	lab.Await(d.t, latecomer, deps.Up)
}

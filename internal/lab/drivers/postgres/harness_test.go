//go:build long

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	poolSize = 4
	schema   = "CREATE TABLE orders (id serial PRIMARY KEY, note text); INSERT INTO orders VALUES (0)"
	write    = "INSERT INTO orders DEFAULT VALUES"
	slowWork = "SELECT pg_advisory_xact_lock_shared('orders'::regclass::int)"
)

// database is a schema with a table, on a server behind a proxy.
type database struct {
	*servers.PostgresServer
	t     *testing.T
	name  string
	proxy *faultproxy.Proxy
	url   string
}

// shared is the server of the tests that leave theirs as it is. It runs while any of them does.
var shared struct {
	sync.Mutex
	server *servers.PostgresServer
	owner  *sharedOwner
	users  int
}

// sharedOwner keeps the clean-ups of the shared server from the test that has started it.
type sharedOwner struct {
	testing.TB
	cleanups []func()
}

func (o *sharedOwner) Cleanup(cleanup func()) { o.cleanups = append(o.cleanups, cleanup) }

func sharedServer(t *testing.T) *servers.PostgresServer {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		shared.owner = &sharedOwner{TB: t}
		shared.server = servers.Postgres(shared.owner, "max_connections=500")
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			shared.owner.TB = t
			for _, cleanup := range slices.Backward(shared.owner.cleanups) {
				cleanup()
			}
		}
	})
	return shared.server
}

var lastSchema atomic.Int64

// databases bounds the tests that run at once, whose logins would slow each other down.
var databases = make(chan struct{}, 12)

func takeTurn(t *testing.T) {
	databases <- struct{}{}
	t.Cleanup(func() { <-databases })
}

func newDatabase(t *testing.T) *database {
	takeTurn(t)
	return newDatabaseOn(t, sharedServer(t))
}

// newOwnDatabase is for a test that stops or changes its server.
func newOwnDatabase(t *testing.T) *database {
	takeTurn(t)
	return newDatabaseOn(t, servers.Postgres(t))
}

func newDatabaseOn(t *testing.T, server *servers.PostgresServer) *database {
	d := &database{PostgresServer: server, t: t, name: fmt.Sprint("test", lastSchema.Add(1))}
	d.proxy = lab.Proxy(t, d.Addr())
	d.url = d.URL(d.proxy.Addr())
	d.admin("CREATE SCHEMA " + d.name + ";" + schema)
	return d
}

func (d *database) URL(addr string) string {
	return d.PostgresServer.URL(addr) + "&search_path=" + d.name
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
	defer conn.Close(context.Background())
	for _, statement := range statements {
		_, err := conn.Exec(lab.Within(d.t, lab.Patience), statement)
		lab.Must(d.t, err)
	}
}

// ordinaryURL returns the URL for a user whom, unlike a superuser, a connection limit can bind.
func (d *database) ordinaryURL() string {
	d.admin("CREATE USER " + d.name + " PASSWORD '" + servers.Password + "'; GRANT USAGE ON SCHEMA " + d.name + " TO PUBLIC")
	return strings.Replace(d.url, servers.User+":", d.name+":", 1)
}

// exec runs a statement through a service's client.
type exec[T any] func(ctx context.Context, client T, statement string) error

// saturate holds n connections in queries that wait for a lock.
func saturate[T any](d *database, run exec[T], client T, n int) (finish func() error) {
	holder, ctx := d.connect(), d.t.Context()
	_, err := holder.Exec(ctx, "SELECT pg_advisory_lock('orders'::regclass::int)")
	lab.Must(d.t, err)
	results := make(chan error, n)
	for range n {
		go func() { results <- run(ctx, client, slowWork) }()
	}
	lab.Eventually(d.t, "the queries to block", func() bool {
		var waiting int
		lab.Must(d.t, holder.QueryRow(ctx, "SELECT count(*) FROM pg_locks WHERE NOT granted AND objid = 'orders'::regclass").Scan(&waiting))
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

// setup is what the two clients' setups share.
func setup[T any](d *database, run exec[T]) lab.Setup[T] {
	statement := func(text string) func(context.Context, T) error {
		return func(ctx context.Context, client T) error { return run(ctx, client, text) }
	}
	return lab.Setup[T]{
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

// cleanDatabase is for one of the clean faults, of which only the restart needs a server to itself.
func cleanDatabase(t *testing.T) *database {
	if strings.HasSuffix(t.Name(), "/restart") {
		return newOwnDatabase(t)
	}
	return newDatabase(t)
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
	lab.Must(d.t, driver.Check(lab.Within(d.t, 10*lab.Attempt), client))
	lab.Must(d.t, saturate(d, run, client, poolSize)())
}

// wantBusyIsUp requires a server at its limit to pass only for a service that has a connection.
func wantBusyIsUp[T any](d *database, driver deps.Driver[T], run exec[T]) {
	client := lab.Open(d.t, driver)
	finish := saturate(d, run, client, 1)
	d.admin("ALTER USER " + d.name + " CONNECTION LIMIT 0")
	lab.Eventually(d.t, "a Warning", func() bool { return watch.IsWarning(driver.Check(lab.Within(d.t, lab.Patience), client)) })

	latecomer, _ := lab.Watch[T](d.t, driver)
	lab.Eventually(d.t, "the cause", func() bool { return strings.Contains(fmt.Sprint(latecomer.Status().Err), "too many connections") })
	status := lab.Await(d.t, latecomer, deps.Down)
	if status.Misconfigured {
		d.t.Errorf("a busy server reads as Misconfigured: %v", status.Err)
	}
	lab.Must(d.t, finish())
	d.admin("ALTER USER " + d.name + " CONNECTION LIMIT -1")
	lab.Await(d.t, latecomer, deps.Up)
}

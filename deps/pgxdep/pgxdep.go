// Package pgxdep declares a pgx connection pool as a dependency.
//
//	deps.Critical("db", 10*time.Second, pgxdep.Driver(os.Getenv("DATABASE_URL")))
//
// [Driver] builds and closes the pool, and takes [deps.Guarded]. [Provided] watches one that the
// graph builds. The check does not queue behind a full pool; with [RequirePrimary], a standby fails
// it. No rows, a constraint violation and other verdicts on one statement do not count against the circuit.
package pgxdep

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// Driver returns a driver for the PostgreSQL server at dsn, a URL or key=value pairs as
// [pgxpool.ParseConfig] reads them. PG* variables and ~/.pgpass fill in what dsn leaves out, but an
// empty dsn is an error, and so is a host that nothing names. The pool is built without waiting for
// the server, so a critical declaration provides the bare *pgxpool.Pool.
//
// The pool has the defaults of pgx. opts run last, and may change them. A tracer that they set
// sees every call.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(dsn string, opts ...func(*pgxpool.Config)) deps.Driver[*pgxpool.Pool] {
	all := new(pools)
	d := all.watching()
	d.New = func() (*pgxpool.Pool, error) {
		config, err := configure(serveraddr.Trim(dsn), opts)
		if err != nil {
			return nil, deps.Misconfigured(fmt.Errorf("postgres: %w", err))
		}
		return all.open(config)
	}
	d.Placeholder = func() *pgxpool.Pool {
		client, _ := all.open(placeholderConfig()) // Only a size below 1 fails it.
		return client
	}
	d.Forward = func(stub *pgxpool.Pool) (*pgxpool.Pool, error) {
		if stub == nil {
			return d.Placeholder(), nil
		}
		return all.open(stub.Config()) // Pools cannot share connections, so this one logs in as the stub does.
	}
	d.Guard = func(client *pgxpool.Pool, calls *deps.Calls) error {
		t := all.of(client).tracer
		if t == nil {
			return errors.New("this pool was built elsewhere, and takes no guard: let pgxdep build it")
		}
		t.guard.Store((*watch.Calls)(calls))
		return nil
	}
	d.Close = func(ctx context.Context, client *pgxpool.Pool) error {
		defer all.Remove(client)
		return all.of(client).close(ctx)
	}
	return d
}

// Provided returns a source for a *pgxpool.Pool that the graph builds and closes. It is checked as
// [Driver]'s is, but takes no tracer once it is built, so only its handle's calls are seen. It is
// safe for concurrent use.
func Provided() deps.Source[*pgxpool.Pool] { return deps.Provided(new(pools).watching()) }

// RequirePrimary is an option for [Driver], or for the configuration of a [Provided] pool, that
// accepts only a server that takes writes. By default a standby will do.
//
// It sets ValidateConnect as target_session_attrs=read-write does. When a check finds the server
// demoted, the pool's connections are replaced, and the dependency is Down unless another host in
// the DSN takes writes. A connection that refuses a write as read-only is closed at once.
func RequirePrimary(config *pgxpool.Config) {
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	keepOpen := config.ConnConfig.OnPgError
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return (keepOpen == nil || keepOpen(conn, err)) && err.Code != diagnose.ReadOnly
	}
}

func configure(dsn string, opts []func(*pgxpool.Config)) (*pgxpool.Config, error) {
	settings, err := driverkit.ParsePostgres(dsn)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		reason, _ := driverkit.PgxParseFault(err)
		return nil, errors.New("correct the DSN or the PG* variables: " + redact.Text(reason, settings.Secrets()...))
	}
	parsedHost := config.ConnConfig.Host
	driverkit.Apply(config, opts)
	switch host := config.ConnConfig.Host; {
	case host == "", host == parsedHost && !settings.HasHost():
		return nil, driverkit.ErrNoPostgresHost
	case config.HealthCheckPeriod <= 0: // pgx would panic on a goroutine of its own.
		return nil, errors.New("the pool's health check period must be positive")
	}
	return config, nil
}

// placeholderConfig returns the configuration of a pool that never connects.
func placeholderConfig() *pgxpool.Config {
	// The DSN overrides the PG* variables, one of which may be why there is no real pool.
	config, err := pgxpool.ParseConfig("host=unconfigured.invalid port=5432 connect_timeout=0 target_session_attrs=any " +
		"sslmode=disable sslnegotiation=postgres sslrootcert='' sslcert='' sslkey=''")
	if err != nil {
		panic("pgx can build no pool in this environment: correct PGSERVICE and the other PG* variables")
	}
	config.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { return errors.New("no database is configured") }
	return config
}

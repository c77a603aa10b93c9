// Package pgxdep declares a pgx connection pool as a dependency.
//
//	deps.Critical("db", 10*time.Second, pgxdep.Driver(os.Getenv("DATABASE_URL")))
//
// [Driver] builds and closes the pool, and [Provided] watches one that the graph builds. The check
// is a ping that does not queue behind a full pool; with [RequirePrimary], a standby fails it. No
// rows, a constraint violation and other verdicts on one statement do not count against the circuit.
package pgxdep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

const (
	connectTimeout = 5 * time.Second
	pingTimeout    = time.Second
)

// Driver returns a driver for the PostgreSQL server at dsn, a URL or key=value pairs as
// [pgxpool.ParseConfig] reads them. PG* variables and ~/.pgpass fill in what dsn leaves out, but an
// empty dsn is an error, and so is a host that nothing names. The pool is built without waiting for
// the server, so a critical declaration provides the bare *pgxpool.Pool.
//
// Two defaults differ from pgx's: connecting to a host may take 5s, and the ping of an idle
// connection 1s. The DSN's connect_timeout and pool_ping_timeout override them, and opts, which run
// last, override anything.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(dsn string, opts ...func(*pgxpool.Config)) deps.Driver[*pgxpool.Pool] {
	var clients driverkit.Clients[*pgxpool.Pool, tracker]
	return deps.Driver[*pgxpool.Pool]{
		New: func() (*pgxpool.Pool, error) {
			config, err := configure(serveraddr.Trim(dsn), opts)
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("postgres: %w", err))
			}
			tracked := track(config)
			pool, err := pgxpool.NewWithConfig(context.Background(), config)
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("postgres: correct the pool's options: %w", err))
			}
			clients.Add(pool, tracked)
			return pool, nil
		},
		Check: func(ctx context.Context, pool *pgxpool.Pool) error {
			err := check(ctx, pool)
			if tracked := clients.Get(pool); tracked != nil && driverkit.IsTimeout(err) {
				tracked.sockets.Suspect()
			}
			return err
		},
		// Checks clear idle connections. This frees the queries that wait on mute ones.
		Recover: func(_ context.Context, pool *pgxpool.Pool) error {
			if tracked := clients.Get(pool); tracked != nil {
				tracked.sockets.DropSuspects()
			}
			return nil
		},
		Close: func(ctx context.Context, pool *pgxpool.Pool) error {
			if tracked := clients.Remove(pool); tracked != nil {
				return diagnose.Name(serverName(pool.Config()), tracked.close(ctx, pool))
			}
			pool.Close() // built elsewhere
			return nil
		},
		Benign: benign,
	}
}

// Provided returns a source for a *pgxpool.Pool that the graph builds and closes. It is checked as
// [Driver]'s is, but its options stay its own: set connect_timeout, or dials into a black hole fill
// the pool for two minutes. It is safe for concurrent use.
func Provided() deps.Source[*pgxpool.Pool] {
	return deps.Provided(deps.Driver[*pgxpool.Pool]{Check: check, Benign: benign})
}

// RequirePrimary is an option for [Driver], or for the configuration of a [Provided] pool, that
// accepts only a server that takes writes. By default a standby will do.
//
// It sets ValidateConnect as target_session_attrs=read-write does. When a check finds the server
// demoted, the pool's connections are replaced, and the dependency is Down unless another host in
// the DSN takes writes. A connection that refuses a write as read-only is closed at once.
func RequirePrimary(config *pgxpool.Config) {
	const readOnlyTransaction = "25006"
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	keepOpen := config.ConnConfig.OnPgError
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return (keepOpen == nil || keepOpen(conn, err)) && err.Code != readOnlyTransaction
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
	if _, given := settings["connect_timeout"]; !given && config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if _, given := settings["pool_ping_timeout"]; !given {
		config.PingTimeout = pingTimeout
	}
	parsedHost := config.ConnConfig.Host
	driverkit.Apply(config, opts)
	switch host := config.ConnConfig.Host; {
	case host == "", host == parsedHost && !settings.HasHost():
		return nil, driverkit.ErrNoPostgresHost
	case config.HealthCheckPeriod <= 0: // pgx would panic on a goroutine of its own
		return nil, errors.New("the pool's health check period must be positive")
	}
	return config, nil
}

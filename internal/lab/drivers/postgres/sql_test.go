//go:build long

package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func sqlExec(ctx context.Context, db *sql.DB, statement string) error {
	_, err := db.ExecContext(ctx, statement)
	return err
}

func limitPool(db *sql.DB) { db.SetMaxOpenConns(poolSize) }

func sqlSetup(d *database, driverName string) lab.Setup[*sql.DB] {
	r := setup(d, sqlExec)
	scan := func(query string, args ...any) func(context.Context, *sql.DB) error {
		return func(ctx context.Context, db *sql.DB) error {
			return db.QueryRowContext(ctx, query, args...).Scan(new(int))
		}
	}
	r.Benign["no rows"] = scan("SELECT 1 WHERE false")
	r.Benign["wrong destination"] = scan("SELECT NULL::int")
	r.Benign["wrong argument"] = scan("SELECT $1::int", struct{}{})
	r.Benign["missing argument"] = scan("SELECT $1::int + $2::int", 1)
	r.Benign["missing destination"] = scan("SELECT 1, 2")
	driver := func(dsn string) deps.Driver[*sql.DB] { return sqldep.Driver(driverName, dsn, limitPool) }
	r.Source, r.Misconfigured = driver(d.url), misconfigured(d, driver)
	return r
}

func TestSQLDriver(t *testing.T) {
	t.Parallel()
	lab.Run(t, func(t *testing.T) lab.Setup[*sql.DB] { return sqlSetup(cleanDatabase(t), "pgx") })
}

func TestSQLDriverOnPQ(t *testing.T) {
	t.Parallel()
	lab.Run(t, func(t *testing.T) lab.Setup[*sql.DB] { return sqlSetup(cleanDatabase(t), "postgres") })
}

func TestSQLProvided(t *testing.T) {
	t.Parallel()
	lab.Run(t, func(t *testing.T) lab.Setup[*sql.DB] {
		d := cleanDatabase(t)
		r := sqlSetup(d, "pgx")
		r.Source, r.ServerName = sqldep.Provided(), "database"
		graph := func(dsn string) fx.Option {
			return fx.Provide(func(lc fx.Lifecycle) (*sql.DB, error) {
				db, err := sql.Open("pgx", dsn)
				if err == nil {
					limitPool(db)
					lc.Append(fx.StopHook(db.Close))
				}
				return db, err
			})
		}
		r.Graph, r.Misconfigured = graph(d.url), misbuilt[*sql.DB](d, graph)
		host, port, _ := strings.Cut(d.proxy.Addr(), ":")
		r.Misconfigured["space in value"] = lab.Misconfiguration[*sql.DB]{
			Graph: graph("host=" + host + " port=" + port + " password = " + strings.ReplaceAll(servers.Password, "-", " ") + " dbname=postgres"),
			Says:  "cannot parse the DSN",
		}
		return r
	})
}

func eachSQLDriver(t *testing.T, test func(t *testing.T, d *database, name string)) {
	t.Parallel()
	for _, name := range []string{"pgx", "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase(t), name)
		})
	}
}

func TestSQLCheckClearsHalfOpenConnections(t *testing.T) {
	eachSQLDriver(t, func(_ *testing.T, d *database, name string) {
		wantSweep(d, sqldep.Driver(name, d.url, limitPool), sqlExec)
	})
}

func TestSQLTooManyConnections(t *testing.T) {
	eachSQLDriver(t, func(_ *testing.T, d *database, name string) {
		wantBusyIsUp(d, sqldep.Driver(name, d.ordinaryURL()), sqlExec)
	})
}

func TestSQLNoticesAFrozenServerBehindAFullPool(t *testing.T) {
	eachSQLDriver(t, func(t *testing.T, d *database, name string) {
		driver := sqldep.Driver(name, d.url, limitPool)
		db := lab.Open(t, driver)
		finish := saturate(d, sqlExec, db, poolSize)
		d.proxy.Freeze()
		if err := driver.Check(lab.Within(t, lab.Attempt), db); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
		d.proxy.Restore()
		lab.Must(t, finish())
	})
}

func TestSQLCloseCountsALeakedTransaction(t *testing.T) {
	eachSQLDriver(t, func(t *testing.T, d *database, name string) {
		driver := sqldep.Driver(name, d.url)
		db, err := driver.New()
		lab.Must(t, err)
		tx, err := db.Begin()
		lab.Must(t, err)
		lab.WantError(t, driver.Close(lab.Within(t, lab.Attempt), db), "1 of its connections", d.proxy.Addr())
		lab.Must(t, tx.Rollback())
	})
}

func TestSQLTakesKeywordsAsSaved(t *testing.T) {
	eachSQLDriver(t, func(t *testing.T, d *database, name string) {
		host, port, _ := strings.Cut(d.Addr(), ":")
		lab.Open(t, sqldep.Driver(name, fmt.Sprintf("\ufeffhost=%s port=%s user=%s password = '%s' dbname=postgres sslmode=disable\r\n",
			host, port, servers.User, servers.Password)))
	})
}

func TestSQLTakesARegisteredConfigAndExposesItsConnections(t *testing.T) {
	t.Parallel()
	config, err := pgx.ParseConfig(newDatabase(t).url)
	lab.Must(t, err)
	conn, err := lab.Open(t, sqldep.Driver("pgx", stdlib.RegisterConnConfig(config))).Conn(t.Context())
	lab.Must(t, err)
	defer conn.Close()
	lab.Must(t, conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().Ping(t.Context()) }))
}

// sqldep reads MySQL's errors as text, so this holds it to the real driver's wording.
func TestSQLReadsMySQLErrors(t *testing.T) {
	benign := sqldep.Driver("mysql", "").Benign
	for reply, want := range map[string]bool{
		"1062 23000": true, "1213 40001": true, "1205 HY000": true, "1146 42S02": true,
		"1040 08004": false, "1045 28000": false, "1049 42000": false, "1053 08S01": false, "9001 HY000": false, "1203 42000": false,
	} {
		var state string
		cause := &mysql.MySQLError{Message: "refused"}
		_, err := fmt.Sscan(reply, &cause.Number, &state)
		lab.Must(t, err)
		copy(cause.SQLState[:], state)
		if got := benign(fmt.Errorf("saving: %w", cause)); got != want {
			t.Errorf("%v: benign is %v", cause, got)
		}
	}
}

func TestSQLRefusesMalformedMySQLDSNs(t *testing.T) {
	for _, rest := range []string{"", "/x", "@/db", "@tcp/db", "@tcp()/db", "@tcp(:3306)/db", "@db:3306/db", "@tcp(db)", "@tcp(db)/db?tls=x"} {
		_, err := sqldep.Driver("mysql", "app:"+servers.Password+rest).New()
		lab.WantError(t, err, "DSN")
	}
}

//go:build long

package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/drivers/sqlfaults"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(new(mysql.NopLogger)) // It fails only for nil.
	lab.Main(m)
}

var (
	client = sqlfaults.DB("mysql", "INSERT INTO orders (note) VALUES (?)", func(r *lab.Route) string {
		return servers.MySQLDSN(r.ID, r.Addr())
	})
	dialect = sqlfaults.Dialect{
		Start:               startServer,
		CreateUser:          "GRANT ALL ON shop.* TO %s IDENTIFIED BY '" + servers.Password + "' WITH MAX_USER_CONNECTIONS 1000",
		ChangePassword:      "ALTER USER %s IDENTIFIED BY 'rotated'",
		AllowTwoConnections: "ALTER USER %s WITH MAX_USER_CONNECTIONS 2",
		Sleep:               "DO SLEEP(%g)",
		ReadOnly:            []string{"SET GLOBAL read_only = ON"},
		Writable:            []string{"SET GLOBAL read_only = OFF"},
	}
)

func open(t *testing.T, user, addr string) *sql.DB {
	db, err := sql.Open("mysql", servers.MySQLDSN(user, addr))
	lab.Must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func startServer(t *testing.T) sqlfaults.Server {
	addr := servers.MariaDB(t).Addr()
	root := open(t, "root", addr)
	root.SetMaxOpenConns(1)
	server := sqlfaults.Server{Addr: addr, Admin: func(statements ...string) (err error) {
		for _, statement := range statements {
			err = errors.Join(err, client.Exec(lab.Within(t, lab.Patience), root, statement))
		}
		return err
	}}
	lab.Must(t, server.Admin("CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, note mediumtext)",
		"SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'", "INSERT INTO orders (id) VALUES (0)"))
	return server
}

func TestMariaDB(t *testing.T) {
	shared := startServer(t)
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"twins": func(t *testing.T) {
			sqlfaults.Run(t, dialect, shared, client, sqlfaults.Selection{}, lab.Scenario[*sql.DB]{
				Name: "writers wait for one lock", Long: true, StaysUp: true, StaysClosed: true, Script: writersWait(shared),
			})
		},
		"clean": func(t *testing.T) {
			lab.Run(t, func(t *testing.T) lab.Setup[*sql.DB] { return newSetup(t, shared) })
		},
		"expired password": func(t *testing.T) { expiredPassword(t, shared) },
		"no privilege":     func(t *testing.T) { noPrivilege(t, shared) },
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func writersWait(server sqlfaults.Server) func(*lab.Twins[*sql.DB]) {
	statement := func(text string) func(context.Context, *sql.DB, lab.Request) error {
		return func(ctx context.Context, db *sql.DB, _ lab.Request) error { return client.Exec(ctx, db, text) }
	}
	return func(tw *lab.Twins[*sql.DB]) {
		sqlfaults.Restrict(tw, func(f lab.Form) bool { return !f.Provided && f.Access != lab.Handle })
		tw.Start()
		lab.Must(tw.T, server.Admin("INSERT IGNORE INTO orders (id) VALUES (-1)"))
		holder, err := open(tw.T, servers.User, server.Addr).Begin()
		lab.Must(tw.T, err)
		const update = "UPDATE orders SET note = 'y' WHERE id = -1"
		_, err = holder.Exec(update)
		lab.Must(tw.T, err)
		tw.Send(lab.Traffic[*sql.DB]{Call: statement(update), Every: -1, Count: 30, Deadline: lab.Patience})
		tw.Send(lab.Traffic[*sql.DB]{Call: statement(sqlfaults.Read), Every: 250 * time.Millisecond, Deadline: 5 * time.Second})
		tw.Wait(12 * time.Second)
		lab.Must(tw.T, holder.Rollback())
	}
}

func noPrivilege(t *testing.T, server sqlfaults.Server) {
	lab.Must(t, server.Admin("GRANT INSERT ON shop.orders TO writer IDENTIFIED BY '"+servers.Password+"'"))
	lab.WantDenials(t, sqldep.Driver("mysql", servers.MySQLDSN("writer", server.Addr)), func(ctx context.Context, db *sql.DB) error {
		return client.Exec(ctx, db, "SELECT * FROM orders")
	}, "1142", func() { lab.Must(t, server.Admin("GRANT SELECT ON shop.orders TO writer")) })
}

// expiredPassword is a login that works, and answers a ping, but may run no statement.
func expiredPassword(t *testing.T, server sqlfaults.Server) {
	lab.Must(t, server.Admin(fmt.Sprintf(dialect.CreateUser, "expired"), "ALTER USER expired PASSWORD EXPIRE"))
	lab.WantMisconfigured[*sql.DB](t, sqldep.Driver("mysql", servers.MySQLDSN("expired", server.Addr)), "check the credentials")
}

func newSetup(t *testing.T, server sqlfaults.Server) lab.Setup[*sql.DB] {
	const poolSize = 4
	proxy := lab.Proxy(t, server.Addr)
	dsn := servers.MySQLDSN(servers.User, proxy.Addr())
	driver := func(dsn string) deps.Driver[*sql.DB] {
		return sqldep.Driver("mysql", dsn, func(db *sql.DB) { db.SetMaxOpenConns(poolSize) })
	}
	statement := func(text string) func(context.Context, *sql.DB) error {
		return func(ctx context.Context, db *sql.DB) error { return client.Exec(ctx, db, text) }
	}
	changed := func(from, to, says string) lab.Misconfiguration[*sql.DB] {
		return lab.Misconfiguration[*sql.DB]{Driver: driver(strings.Replace(dsn, from, to, 1)), Says: says}
	}
	return lab.Setup[*sql.DB]{
		Proxies: []*faultproxy.Proxy{proxy},
		Source:  driver(dsn),
		Call: func(ctx context.Context, db *sql.DB) error {
			ctx, cancel := context.WithTimeout(ctx, lab.Attempt)
			defer cancel()
			return client.Exec(ctx, db, sqlfaults.Write)
		},
		Restart: func(meanwhile func()) { // The server is shared, so the proxy stands in for it.
			proxy.Refuse()
			meanwhile()
			proxy.Restore()
		},
		Saturate: func(db *sql.DB) func() error {
			var releases []func() error
			for range poolSize {
				release, err := client.Hold(t.Context(), db)
				lab.Must(t, err)
				releases = append(releases, release)
			}
			return func() (err error) {
				for _, release := range releases {
					err = errors.Join(err, release())
				}
				return err
			}
		},
		Benign: map[string]func(context.Context, *sql.DB) error{
			"duplicate key": statement("INSERT INTO orders (id) VALUES (-2), (-2)"),
			"missing table": statement("SELECT * FROM nowhere"),
			"signal":        statement("SIGNAL SQLSTATE '45000'"),
		},
		Misconfigured: map[string]lab.Misconfiguration[*sql.DB]{
			"password":     changed("@", "-wrong@", "check the credentials"),
			"database":     changed("/shop", "/nowhere", "check the database name"),
			"parameter":    changed("/shop", "/shop?colour=1", "colour"),
			"TLS required": changed("/shop", "/shop?tls=true", "TLS mode"),
		},
	}
}

//go:build unix && long

package adopting_test

import (
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/fx"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

type note struct {
	ID   uint
	Text string
}

func TestGuardedGormOnPostgres(t *testing.T) {
	t.Parallel()
	server := servers.Postgres(t)
	testGuardedGorm(t, server.Addr(), "pgx", server.URL, func(db *sql.DB) gorm.Dialector { return postgres.New(postgres.Config{Conn: db}) })
}

func TestGuardedGormOnMariaDB(t *testing.T) {
	t.Parallel()
	dsn := func(addr string) string { return servers.MySQLDSN(servers.User, addr) }
	testGuardedGorm(t, servers.MariaDB(t).Addr(), "mysql", dsn, func(db *sql.DB) gorm.Dialector { return mysql.New(mysql.Config{Conn: db}) })
}

// testGuardedGorm uses gorm as a service that knows nothing of readyfx does: it queries in its
// constructor, and gives no call a deadline.
func testGuardedGorm(t *testing.T, addr, driverName string, dsn func(addr string) string, dialector func(*sql.DB) gorm.Dialector) {
	proxy := lab.Proxy(t, addr)
	var orm *gorm.DB
	var handle *deps.Handle[*sql.DB]
	var pages *admin.Handler
	must(t, lab.NewService(t, admin.Module(admin.Config{}), fx.Populate(&orm, &handle, &pages),
		deps.Critical("db", patience, sqldep.Driver(driverName, dsn(proxy.Addr())), deps.Guarded(), deps.CheckEvery(100*time.Millisecond)),
		fx.Provide(func(db *sql.DB) (*gorm.DB, error) {
			orm, err := gorm.Open(dialector(db), &gorm.Config{Logger: logger.Discard})
			if err != nil {
				return nil, err
			}
			return orm, orm.AutoMigrate(&note{})
		}),
	).Start())

	calls := map[string]func() error{
		"create":   func() error { return orm.Create(&note{Text: "one"}).Error },
		"find":     func() error { return orm.Where("text = ?", "one").Find(new([]note)).Error },
		"prepared": func() error { return orm.Session(&gorm.Session{PrepareStmt: true}).Find(new([]note)).Error },
		"transaction": func() error {
			return orm.Transaction(func(tx *gorm.DB) error { return tx.Model(&note{ID: 1}).Update("text", "two").Error })
		},
	}
	for _, call := range calls {
		must(t, call())
	}
	for range 30 {
		if err := orm.First(new(note), -1).Error; !errors.Is(err, gorm.ErrRecordNotFound) {
			t.Fatalf("a missing note: %v", err)
		}
	}

	proxy.Refuse()
	lab.Await(t, handle, deps.Down)
	for name, call := range calls { // About one call a second is a trial, which fails in another way.
		lab.Eventually(t, "the refusal of "+name, func() bool { return errors.Is(call(), deps.ErrUnavailable) })
	}
	proxy.Restore()
	for name, call := range calls {
		lab.Eventually(t, name, func() bool { return call() == nil })
	}

	metrics := httptest.NewRecorder()
	pages.ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, outcome := range []string{"success", "refused"} {
		if !regexp.MustCompile(`readyfx_dependency_calls_total\{.*outcome="` + outcome + `".*\} [1-9]`).Match(metrics.Body.Bytes()) {
			t.Errorf("no call was counted as %q", outcome)
		}
	}
}

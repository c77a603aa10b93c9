package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

// counting is echo, and counts what a mock or a database in memory would notice.
type counting struct {
	echo
	logins, prepared atomic.Int32
	lost             atomic.Bool // It fails the next statement as a bad connection.
}

func (c *counting) Connect(context.Context) (driver.Conn, error) { c.logins.Add(1); return c, nil }

func (c *counting) Prepare(string) (driver.Stmt, error) {
	if c.lost.Swap(false) {
		return nil, driver.ErrBadConn
	}
	c.prepared.Add(1)
	return echoStmt{}, nil
}

func TestAGuardedPoolStandsInFrontOfAStub(t *testing.T) {
	exec := func(t *testing.T, db *sql.DB) {
		t.Helper()
		if _, err := db.Exec(""); err != nil {
			t.Error(err)
		}
	}
	prepare := func(t *testing.T, db *sql.DB) {
		stmt, err := db.Prepare("")
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := stmt.Exec(); err != nil {
				t.Error(err)
			}
		}
	}
	type world struct {
		*counting
		db, stub *sql.DB
		registry *deps.Registry
	}
	for name, test := range map[string]func(*testing.T, world) (logins int32){
		"a break refuses its calls": func(t *testing.T, w world) int32 {
			drill.Break(t, w.registry, "db")
			if _, err := w.db.Exec(""); !errors.Is(err, deps.ErrUnavailable) {
				t.Errorf("got %v, want a refusal", err)
			}
			exec(t, w.stub)
			drill.Mend(t, w.registry, "db")
			exec(t, w.db)
			return 1
		},
		"the test and the service share one connection": func(t *testing.T, w world) int32 {
			w.stub.SetMaxOpenConns(1)
			prepare(t, w.db)
			var callers sync.WaitGroup
			for _, db := range []*sql.DB{w.db, w.stub, w.db, w.stub} {
				callers.Go(func() { exec(t, db) })
			}
			callers.Wait()
			return 1
		},
		"a statement is prepared once": func(t *testing.T, w world) int32 {
			if prepare(t, w.db); w.prepared.Load() != 1 {
				t.Errorf("it was prepared %d times", w.prepared.Load())
			}
			return 1
		},
		"a bad connection is replaced": func(t *testing.T, w world) int32 {
			w.lost.Store(true)
			exec(t, w.db)
			return 2
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := world{counting: new(counting)}
				w.stub = sql.OpenDB(w.counting)
				defer w.stub.Close()
				app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
					deps.Critical("db", time.Second, Driver("unregistered", ""), deps.Guarded()), drill.Stub("db", w.stub),
					fx.Populate(&w.db, &w.registry)).RequireStart()
				want := test(t, w)
				app.RequireStop()
				if exec(t, w.stub); w.logins.Load() != want || w.stub.Stats().InUse > 0 {
					t.Errorf("%d logins, want %d; the stub has %+v", w.logins.Load(), want, w.stub.Stats())
				}
			})
		})
	}
}

package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// echo is a database driver with no optional interface but ColumnConverter. A query returns its
// argument.
type echo struct{}

func (e echo) Connect(context.Context) (driver.Conn, error) { return e, nil }
func (echo) Driver() driver.Driver                          { return plainDriver{} }
func (echo) Prepare(query string) (driver.Stmt, error)      { return echoStmt{query}, nil }
func (e echo) Begin() (driver.Tx, error)                    { return e, nil }
func (echo) Commit() error                                  { return nil }
func (echo) Rollback() error                                { return nil }
func (echo) Close() error                                   { return nil }

type echoStmt struct{ query string }

func (echoStmt) Close() error                              { return nil }
func (s echoStmt) NumInput() int                           { return strings.Count(s.query, "?") }
func (echoStmt) ColumnConverter(int) driver.ValueConverter { return driver.String }

func (echoStmt) Exec([]driver.Value) (driver.Result, error) {
	time.Sleep(10 * time.Millisecond)
	return driver.ResultNoRows, nil
}

func (echoStmt) Query(args []driver.Value) (driver.Rows, error) { return &echoRows{args}, nil }

type echoRows struct{ row []driver.Value }

func (*echoRows) Columns() []string { return []string{"argument"} }
func (*echoRows) Close() error      { return nil }

func (r *echoRows) Next(values []driver.Value) error {
	if r.row == nil {
		return io.EOF
	}
	copy(values, r.row)
	r.row = nil
	return nil
}

func withGuardedEcho(t *testing.T, config breaker.Config, test func(*testing.T, *sql.DB)) {
	synctest.Test(t, func(t *testing.T) {
		var db *sql.DB
		app := fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
			deps.Critical("db", time.Second, Connector(echo{}), deps.Guarded(), deps.Breaker(config)), fx.Populate(&db))
		if err := app.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		test(t, db)
		if err := app.Stop(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestGuardServesADriverWithoutOptionalInterfaces(t *testing.T) {
	withGuardedEcho(t, breaker.Config{Timeout: time.Second}, func(t *testing.T, db *sql.DB) {
		tx, err := db.Begin()
		if err != nil {
			t.Fatal(err)
		}
		var got any
		if err := errors.Join(tx.QueryRow("?", 7).Scan(&got), tx.Commit()); err != nil || got != "7" {
			t.Errorf("got %#v, want the driver's conversion to text (error: %v)", got, err)
		}
		if _, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true}); err == nil {
			t.Error("a read-only transaction began, though the driver has none")
		}
		if _, err := db.Exec("?", sql.Named("id", 1)); err == nil {
			t.Error("a parameter lost its name")
		}
	})
}

// database/sql dials for waiters on a goroutine of its own, also for those who have left by then.
func TestGuardLeaksNoSlotInACrowdedPool(t *testing.T) {
	const slots = 4
	withGuardedEcho(t, breaker.Config{MaxConcurrent: slots, OpenFor: -1}, func(t *testing.T, db *sql.DB) {
		db.SetMaxOpenConns(2)
		db.SetConnMaxLifetime(15 * time.Millisecond)
		var callers sync.WaitGroup
		for i := range 100 {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(5*i+1)*time.Millisecond)
				defer cancel()
				if _, err := db.ExecContext(ctx, ""); err != nil && !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("call %d: %v", i, err)
				}
			})
		}
		callers.Wait()
		time.Sleep(2 * claimWithin)

		db.SetMaxOpenConns(0)
		for range slots {
			tx, err := db.Begin()
			if err != nil {
				t.Fatalf("a slot is missing: %v", err)
			}
			defer tx.Rollback() //nolint:errcheck // The driver's never fails.
		}
		if _, err := db.Begin(); !errors.Is(err, breaker.ErrFull) {
			t.Errorf("got %v, want a full breaker", err)
		}
	})
}

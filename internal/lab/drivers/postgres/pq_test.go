//go:build long

package postgres_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
)

func TestGuardedPQCallsOnHalfOpenConnectionsGiveUpTheirPlaces(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(db *sql.DB, silence func() context.Context) error{
		"exec": func(db *sql.DB, silence func() context.Context) error {
			return sqlExec(silence(), db, write)
		},
		"query": func(db *sql.DB, silence func() context.Context) error {
			return db.QueryRowContext(silence(), "SELECT 1").Scan(new(int))
		},
		"prepared": func(db *sql.DB, silence func() context.Context) error {
			stmt, err := db.Prepare(write)
			if err != nil {
				return err
			}
			defer stmt.Close()
			_, err = stmt.ExecContext(silence())
			return err
		},
		"commit": func(db *sql.DB, silence func() context.Context) error {
			tx, err := db.BeginTx(lab.Within(t, 3*lab.Attempt), nil)
			if err != nil {
				return err
			}
			silence()
			return tx.Commit()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t)
			db, _ := guard(t, sqldep.Driver("postgres", d.url, func(db *sql.DB) { db.SetMaxOpenConns(1) }), deps.CheckEvery(time.Hour))
			lab.Must(t, sqlExec(t.Context(), db, write))
			silence := func() context.Context {
				d.proxy.FailOver()
				return lab.Within(t, lab.Attempt)
			}
			if err := call(db, silence); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want a timeout", err)
			}
			lab.Must(t, sqlExec(lab.Within(t, lab.Patience), db, write))
		})
	}
}

func TestGuardedPQKeepsCopyArraysAndColumnTypes(t *testing.T) {
	t.Parallel()
	db, _ := guard(t, sqldep.Driver("postgres", newDatabase(t).url))
	ctx := lab.Within(t, lab.Patience)
	tx, err := db.BeginTx(ctx, nil)
	lab.Must(t, err)
	stmt, err := tx.PrepareContext(ctx, "COPY orders (id) FROM STDIN")
	lab.Must(t, err)
	defer stmt.Close()
	_, err = stmt.ExecContext(ctx, 7)
	lab.Must(t, err)
	_, err = stmt.ExecContext(ctx)
	lab.Must(t, errors.Join(err, tx.Commit()))

	rows, err := db.QueryContext(ctx, "SELECT id FROM orders WHERE id = ANY($1)", pq.Array([]int64{7}))
	lab.Must(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	lab.Must(t, err)
	if kind, found := columns[0].DatabaseTypeName(), rows.Next(); kind != "INT4" || !found {
		t.Errorf("the column is %q, and the copied row found is %v", kind, found)
	}
	lab.Must(t, rows.Err())
}

func TestPQCallOnAHalfOpenConnectionGivesUpItsPlace(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	handle, _ := lab.Watch[*sql.DB](t, sqldep.Driver("postgres", d.url, func(db *sql.DB) { db.SetMaxOpenConns(1) }))
	lab.Await(t, handle, deps.Up)
	db := clientOf(t, handle)
	conn, err := db.Conn(t.Context())
	lab.Must(t, err)
	runtime.GC() // The driver must still know the connection.
	d.proxy.FailOver()
	_, err = conn.ExecContext(lab.Within(t, lab.Attempt), write)
	lab.WantError(t, err)
	conn.Close()
	lab.Must(t, sqlExec(lab.Within(t, lab.Patience), db, write))
}

func TestPQConnectionsAreItsOwn(t *testing.T) {
	t.Parallel()
	conn, err := lab.Open(t, sqldep.Driver("postgres", newDatabase(t).url)).Conn(t.Context())
	lab.Must(t, err)
	defer conn.Close()
	var notice string
	lab.Must(t, conn.Raw(func(raw any) error {
		pq.SetNoticeHandler(raw.(driver.Conn), func(err *pq.Error) { notice = err.Message })
		return nil
	}))
	if _, err := conn.ExecContext(t.Context(), "DO $$ BEGIN RAISE NOTICE 'hello'; END $$"); err != nil || notice != "hello" {
		t.Errorf("got the notice %q, and the error %v", notice, err)
	}
}

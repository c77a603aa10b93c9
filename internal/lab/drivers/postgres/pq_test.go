package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/lib/pq"

	"github.com/readyfx/readyfx/deps/sqldep"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
)

func TestPQCallsOnHalfOpenConnectionsGiveUpTheirPlaces(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(ctx context.Context, db *sql.DB, silence func()) error{
		"exec": func(ctx context.Context, db *sql.DB, silence func()) error {
			silence()
			return sqlExec(ctx, db, write)
		},
		"query": func(ctx context.Context, db *sql.DB, silence func()) error {
			silence()
			return db.QueryRowContext(ctx, "SELECT 1").Scan(new(int))
		},
		"prepared": func(ctx context.Context, db *sql.DB, silence func()) error {
			stmt, err := db.PrepareContext(context.WithoutCancel(ctx), write)
			if err != nil {
				return err
			}
			defer stmt.Close()
			silence()
			_, err = stmt.ExecContext(ctx)
			return err
		},
		"commit": func(ctx context.Context, db *sql.DB, silence func()) error {
			tx, err := db.BeginTx(ctx, nil)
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
			db := lab.Open(t, sqldep.Driver("postgres", d.url, func(db *sql.DB) { db.SetMaxOpenConns(1) }))
			if err := call(lab.Within(t, 2*lab.Attempt), db, d.proxy.FailOver); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want a timeout", err)
			}
			lab.Must(t, sqlExec(lab.Within(t, lab.Patience), db, write))
		})
	}
}

func TestPQKeepsCopyArraysAndColumnTypes(t *testing.T) {
	t.Parallel()
	db, ctx := lab.Open(t, sqldep.Driver("postgres", newDatabase(t).url)), lab.Within(t, lab.Patience)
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

package sqldep_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/deps/sqldep"
)

// stallingConnector lets some logins through, and then has them wait for their context.
type stallingConnector struct{ logins atomic.Int32 }

type idleConn struct{ driver.Conn }

func (idleConn) Close() error { return nil }

func (*stallingConnector) Driver() driver.Driver { return nil }

func (c *stallingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.logins.Add(-1) >= 0 {
		return idleConn{}, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestDialsThatNeverBeganAreNotConnectionsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 20
		connector := new(stallingConnector)
		connector.logins.Store(size)
		d := sqldep.Connector(connector, func(db *sql.DB) { db.SetMaxOpenConns(size) })
		db, err := d.New()
		if err != nil {
			t.Fatal(err)
		}
		waiting, giveUp := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		for range 2 * size {
			callers.Go(func() {
				if conn, err := db.Conn(waiting); err == nil {
					time.Sleep(time.Second)
					_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // The pool dials for a waiter.
				}
			})
		}
		time.Sleep(2 * time.Second)
		giveUp()
		callers.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := d.Close(ctx, db); err != nil {
			t.Error(err)
		}
	})
}

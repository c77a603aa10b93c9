package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

var errPoolFull = errors.New("every connection is in use")

// reach pings through the service's pool when that has a connection to spare, which proves the
// service's own path. Otherwise, or if that fails, a separate connection tells a dead server from
// a pool that is busy or stale.
func reach(ctx context.Context, db *sql.DB, c *connector) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	if pingIdle(ctx, db) {
		return nil
	}
	if err := pingApart(ctx, c); err != nil || db.Stats().OpenConnections > 0 {
		return excuseBusy(db, err)
	}
	// An empty pool may be closed. Calls may also fill it first, and the server may still count the
	// separate connection against its limit: neither is an outage.
	brief, stop := driverkit.Share(ctx, 1.0/2)
	defer stop()
	if err := ping(brief, db); err != nil && !driverkit.IsTimeout(err) && !isBusy(err) {
		return err
	}
	return nil
}

func pingApart(ctx context.Context, c *connector) error {
	apart := sql.OpenDB(c)
	defer apart.Close()
	return ping(ctx, apart)
}

// foreignPools checks pools that were built elsewhere. A full one may be busy or stuck on a dead
// server, so its last result stands.
type foreignPools struct {
	failures driverkit.Clients[*sql.DB, error]
}

func (f *foreignPools) check(ctx context.Context, db *sql.DB) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	err := reachThroughPool(ctx, db)
	switch {
	case errors.Is(err, errPoolFull):
		if last := f.failures.Get(db); last != nil {
			return *last
		}
		return nil
	case err == nil:
		f.failures.Remove(db)
		return nil
	}
	err = target{}.describe(err)
	f.failures.Add(db, &err)
	return err
}

// reachThroughPool is reach without a DSN. It returns errPoolFull if it could only queue.
func reachThroughPool(ctx context.Context, db *sql.DB) error {
	if pingIdle(ctx, db) {
		return nil
	}
	if isFull(db) {
		return errPoolFull
	}
	waits := db.Stats().WaitCount
	err := ping(ctx, db)
	if driverkit.IsTimeout(err) && isFull(db) && db.Stats().WaitCount > waits {
		return errPoolFull // a call took the last connection first
	}
	return excuseBusy(db, err)
}

func isFull(db *sql.DB) bool {
	stats := db.Stats()
	return stats.MaxOpenConnections > 0 && stats.InUse >= stats.MaxOpenConnections
}

// excuseBusy passes a server with no room for one more connection, if the service has some.
func excuseBusy(db *sql.DB, err error) error {
	if err != nil && isBusy(err) && db.Stats().OpenConnections > 0 {
		return nil
	}
	return err
}

// pingIdle reports whether an idle connection answers. If one does not, the rest are swept.
func pingIdle(ctx context.Context, db *sql.DB) bool {
	if db.Stats().Idle == 0 {
		return false
	}
	brief, cancel := driverkit.Share(ctx, 1.0/4)
	defer cancel()
	if ping(brief, db) == nil {
		return true
	}
	sweep(ctx, db)
	return false
}

// sweep pings the idle connections side by side and discards those that fail, each of which would
// have cost the service a call. Connections in use are left alone.
func sweep(ctx context.Context, db *sql.DB) {
	ctx, cancel := driverkit.Share(ctx, 1.0/3)
	defer cancel()
	idle := db.Stats().Idle
	var taken, done sync.WaitGroup
	taken.Add(idle)
	for range idle {
		done.Go(func() {
			conn, err := db.Conn(ctx)
			taken.Done()
			if err != nil {
				return
			}
			defer conn.Close()
			_ = pingConn(ctx, db, conn) // a failure is the point
			taken.Wait()                // so that no two pings share a connection
		})
	}
	done.Wait()
}

func ping(ctx context.Context, db *sql.DB) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return pingConn(ctx, db, conn)
}

// pingConn makes one round trip, and takes the connection out of the pool if that fails.
func pingConn(ctx context.Context, db *sql.DB, conn *sql.Conn) error {
	var err error
	pinged := false
	rawErr := conn.Raw(func(raw any) error {
		pinger, ok := raw.(driver.Pinger)
		if !ok {
			return nil
		}
		if own, ok := raw.(driver.Conn); ok && isPQ(db.Driver()) {
			// lib/pq waits on a mute socket whatever its context says, until the socket is closed.
			stop := context.AfterFunc(ctx, func() { own.Close() })
			defer stop()
		}
		pinged = true
		if err = pinger.Ping(ctx); err != nil || ctx.Err() != nil {
			return driver.ErrBadConn
		}
		return nil
	})
	if !pinged && rawErr == nil { // Conn.PingContext would pass without asking the server
		if _, err = conn.ExecContext(ctx, "SELECT 1"); benign(err) && ctx.Err() == nil {
			return nil // some dialects want a FROM, and the complaint is an answer too
		}
	}
	if err == nil {
		err = rawErr
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // drivers report a ping that timed out as a bad connection
	}
	return err
}

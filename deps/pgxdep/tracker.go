package pgxdep

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// farewell is how long a connection whose call has ended has to close politely. pgx allows 15s,
// during which a half-open one keeps its place in the pool.
const farewell = 500 * time.Millisecond

// tracker follows one pool's connections.
type tracker struct {
	sockets sockets.Set
	broken  atomic.Int32 // It counts those that were given back, but that the pool still counts as acquired.
}

func track(config *pgxpool.Config) *tracker {
	t := new(tracker)
	dial, beforeClose := config.ConnConfig.DialFunc, config.BeforeClose
	config.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		return t.sockets.Track(dial(ctx, network, addr))
	}
	config.BeforeClose = func(conn *pgx.Conn) {
		if beforeClose != nil {
			beforeClose(conn)
		}
		if conn.IsClosed() {
			t.hurry(conn.PgConn())
		}
	}
	return t
}

// hurry shortens pgx's clean-up of a broken connection. The request to cancel its query has a
// socket of its own, and goes on.
func (t *tracker) hurry(conn *pgconn.PgConn) {
	t.broken.Add(1)
	defer t.broken.Add(-1)
	defer time.AfterFunc(farewell, func() { cut(conn) }).Stop()
	<-conn.CleanupDone() // pgx gives up after 15s.
}

// cut closes the socket beneath TLS, whose own Close may wait 5s to write.
func cut(conn *pgconn.PgConn) {
	socket := conn.Conn()
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	socket.Close()
}

// close lets work in flight end, and then cuts it. Pool.Close alone waits for ever on a connection
// that is never released; its goroutine here ends when the last one is.
func (t *tracker) close(ctx context.Context, pool *pgxpool.Pool) error {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		pool.Close()
	}()
	await := func() {
		select {
		case <-closed:
		case <-time.After(min(farewell, driverkit.Remaining(ctx)/3)):
		case <-ctx.Done():
		}
	}

	patient, cancel := driverkit.Share(ctx, 3.0/4)
	defer cancel()
	inUse := driverkit.AwaitUnused(patient, func() int { return int(pool.Stat().AcquiredConns() - t.broken.Load()) })
	await()
	t.sockets.Close()
	await()
	if inUse > 0 {
		return fmt.Errorf("cut %d of the pool's connections while in use, and lost their uncommitted work: "+
			"end every query, Rows, Tx and Conn before the stop", inUse)
	}
	return nil
}

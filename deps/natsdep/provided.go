package natsdep

import (
	"cmp"
	"context"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// Provided returns a source for a *nats.Conn that the graph builds, flushes and closes. It is
// checked with a flush, and made to reconnect while Down. Its options stay its own: give it
// nats.MaxReconnects(-1) and nats.IgnoreAuthErrorAbort(), or a long outage closes it for good.
// It is safe for concurrent use.
func Provided() deps.Source[*nats.Conn] {
	return deps.Provided(deps.Driver[*nats.Conn]{Check: new(flushes).checkProvided, Recover: recoverProvided, Benign: benign})
}

// checkProvided ends with ctx, though its flush may go on waiting for the connection's lock, which
// nothing here can free. So flushes take turns, and at most one for each connection is left waiting.
func (turns *flushes) checkProvided(ctx context.Context, conn *nats.Conn) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	ended := make(chan struct{})
	for {
		earlier, busy := turns.LoadOrStore(conn, ended)
		if !busy {
			break
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
			return describe(conn, ctx.Err())
		}
	}
	var err error
	go func() {
		defer close(ended)
		defer turns.Delete(conn)
		err = flushProvided(ctx, conn)
	}()
	select {
	case <-ended:
		return err
	case <-ctx.Done():
		return describe(conn, ctx.Err())
	}
}

// flushes maps a connection to a channel that is closed when its flush ends.
type flushes struct{ sync.Map }

func flushProvided(ctx context.Context, conn *nats.Conn) error {
	if !conn.IsConnected() {
		awaitReconnect(ctx, conn)
	}
	switch conn.Status() {
	case nats.CLOSED:
		return describe(conn, closedError(conn))
	case nats.RECONNECTING, nats.CONNECTING, nats.DISCONNECTED:
		return describe(conn, cmp.Or(conn.LastError(), nats.ErrNoServers))
	default:
		return describe(conn, conn.FlushWithContext(ctx))
	}
}

// awaitReconnect gives the attempt that recoverProvided began a moment to finish.
func awaitReconnect(ctx context.Context, conn *nats.Conn) {
	ctx, cancel := driverkit.Share(ctx, 0.25)
	defer cancel()
	settled := conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer conn.RemoveStatusListener(settled)
	if conn.IsReconnecting() {
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
}

func recoverProvided(ctx context.Context, conn *nats.Conn) error {
	ctx, cancel := driverkit.Share(ctx, 1.0/3)
	defer cancel()
	// A connection that has healed by itself keeps its socket, and what is in flight on it.
	if conn.IsClosed() || conn.IsConnected() && conn.FlushWithContext(ctx) == nil {
		return nil
	}
	return describe(conn, conn.ForceReconnect())
}

package natsdep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// retryWait is the pause between a close's attempts to reconnect.
const retryWait = 250 * time.Millisecond

// close flushes and closes a connection that the driver built. Only closing its socket can end a
// call that waits for the lock, so that is what happens when the time is up.
func (m *monitor) close(ctx context.Context) error {
	r, built := m.transport.(*redialer)
	if !built {
		m.conn.Close()
		return nil
	}
	ctx, cancel := driverkit.ForClose(ctx)
	defer cancel()
	defer m.end()
	defer r.abort()
	defer context.AfterFunc(ctx, r.abort)()
	defer m.conn.Close()

	if err := m.awaitDrain(ctx, r); err != nil || m.isClosed(r) {
		return m.server.Named(err)
	}
	if n, err := m.flushAll(ctx); err != nil {
		return m.server.Named(fmt.Errorf("closed with %d published messages unconfirmed, which may be lost: %w", n, err))
	}
	return nil
}

// flushAll tries until ctx ends, since the server may be back by then. With its error, it returns
// how many messages the server has not confirmed.
func (m *monitor) flushAll(ctx context.Context) (unconfirmed uint64, err error) {
	var onLostSocket uint64
	for m.unconfirmed() > 0 {
		if cause := m.connect(ctx); cause != nil {
			if ctx.Err() == nil {
				err = cause // A later cause would only be what the abort made of the socket.
			}
			// What was written to a socket that is gone cannot be sent again.
			if buffered, _ := m.conn.Buffered(); buffered <= 0 || !driverkit.Sleep(ctx, retryWait) {
				return max(onLostSocket, m.unconfirmed()), cmp.Or(err, ctx.Err())
			}
			continue
		}
		n := m.unconfirmed()
		switch err = m.flush(ctx, m.conn.Stats()); {
		case ctx.Err() != nil && err != nil:
			return max(onLostSocket, n), ctx.Err()
		case errors.Is(err, errInterrupted):
			onLostSocket = n
		case err != nil:
			return n, err
		case onLostSocket == 0:
			return 0, nil // Publishers that are still running must not prolong the close.
		default:
			return onLostSocket, errInterrupted
		}
	}
	return 0, nil
}

// awaitDrain lets a drain that the service began finish: Conn.Drain returns before it has.
func (m *monitor) awaitDrain(ctx context.Context, r *redialer) error {
	if !m.conn.IsDraining() {
		return nil
	}
	for !m.isClosed(r) && m.conn.IsDraining() && ctx.Err() == nil {
		driverkit.Sleep(ctx, awaitEvery)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("closed before its drain had finished, with %d published messages unconfirmed "+
			"and received ones perhaps not handled: %w", m.unconfirmed(), ctx.Err())
	}
	return nil
}

// isClosed also holds for a connection that was closed during its drain. nats.go then calls it
// draining again, while it waits 5s for a flush that has no socket to go out on.
func (m *monitor) isClosed(r *redialer) bool {
	status := m.conn.Status()
	return status == nats.CLOSED || status == nats.DRAINING_PUBS && r.sockets.IsEmpty()
}

func (m *monitor) unconfirmed() uint64 {
	confirmed := m.confirmed.Load()
	return m.conn.Stats().OutMsgs - confirmed
}

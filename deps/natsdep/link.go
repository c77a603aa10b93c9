package natsdep

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// link is a connection that the driver built. nats.go holds one lock through every dial, handshake
// and write, so only closing the socket can bound a call.
type link struct {
	*redialer
	conn      *nats.Conn
	confirmed atomic.Uint64 // OutMsgs before the last flush that was answered
}

func newLink(options nats.Options) (*link, error) {
	r := newRedialer(&options)
	conn, err := options.Connect()
	if err != nil {
		r.abort()
		return nil, err
	}
	r.built.Store(conn)
	return &link{redialer: r, conn: conn}, nil
}

func (l *link) check(ctx context.Context) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	// The goroutine ends once it has the lock: at the socket's timeout, Recover or Close.
	result := make(chan error, 1)
	go func() { result <- l.flush(ctx) }()
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		l.sockets.Suspect()
	}
	return err
}

// flush connects if need be, and waits until the server has read all that was published.
func (l *link) flush(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := l.connect(ctx); err != nil {
			return err
		}
		published := l.conn.Stats().OutMsgs
		err := l.conn.FlushWithContext(ctx)
		if err == nil {
			l.confirmed.Store(published)
		}
		// A flush that a reconnection interrupts also ends with ErrConnectionClosed.
		if !errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
	}
	return ctx.Err()
}

// connect has each server tried once, now, unless the connection is up.
func (l *link) connect(ctx context.Context) error {
	l.started.Store(true)
	settled := l.conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer l.conn.RemoveStatusListener(settled)
	failed := make(chan error, 1)
	for l.conn.IsReconnecting() {
		select {
		case l.retry <- failed:
		case <-settled:
			continue
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case err := <-failed:
			return err
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if l.conn.IsClosed() {
		return closedError(l.conn)
	}
	return nil
}

func (l *link) close(ctx context.Context) error {
	// The last quarter is for reporting the loss before the caller gives up.
	ctx, cancel := driverkit.Share(ctx, 0.75)
	defer cancel()
	defer l.abort()
	defer context.AfterFunc(ctx, l.abort)()
	defer l.conn.Close()

	if err := l.awaitDrain(ctx); err != nil {
		return err
	}
	if l.conn.IsClosed() || l.unconfirmed() == 0 {
		return nil
	}
	err := l.flush(ctx)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err() // not what abort made of the socket
	}
	return fmt.Errorf("closed with %d published messages unconfirmed, which may be lost: %w", l.unconfirmed(), err)
}

// awaitDrain lets a drain that the service began finish: Conn.Drain returns before it has.
func (l *link) awaitDrain(ctx context.Context) error {
	ended := l.conn.StatusChanged(nats.CLOSED, nats.RECONNECTING)
	defer l.conn.RemoveStatusListener(ended)
	if !l.conn.IsDraining() {
		return nil
	}
	select {
	case <-ended:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return fmt.Errorf("closed before its drain had finished, with %d published messages unconfirmed "+
			"and received ones perhaps not handled: %w", l.unconfirmed(), ctx.Err())
	}
	return nil
}

func (l *link) unconfirmed() uint64 {
	confirmed := l.confirmed.Load()
	return l.conn.Stats().OutMsgs - confirmed
}

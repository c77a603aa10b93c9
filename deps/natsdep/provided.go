package natsdep

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
)

// A check gives a provided connection this long to come back, before it reports why it has not.
const (
	waitForForcedAttempt = 250 * time.Millisecond
	waitForOwnAttempt    = nats.DefaultReconnectWait / 2 // Without it, a blip would look like an outage.
)

// Provided returns a source for a *nats.Conn that the graph builds and closes. It is checked as
// [Driver]'s is, made to reconnect if it is half-open, and flushed before its constructor's OnStop
// hooks run. Its options stay its own: give it nats.MaxReconnects(-1) and nats.IgnoreAuthErrorAbort(),
// or a long outage closes it for good. It is safe for concurrent use.
func Provided() deps.Source[*nats.Conn] { return kind.Provided() }

// flushProvided leaves the connection open, and leaves alone one that the service has begun to close.
func (m *monitor) flushProvided(ctx context.Context) error {
	if m.conn.IsClosed() || m.conn.IsDraining() {
		return nil
	}
	if n, err := m.flushAll(ctx); err != nil {
		return m.server.Named(fmt.Errorf("%d published messages are unconfirmed: %w", n, err))
	}
	return nil
}

// provided is the transport of a connection that was built elsewhere.
type provided struct{ conn *nats.Conn }

func (p provided) reconnect(ctx context.Context, settled <-chan struct{}) error {
	wait := waitForOwnAttempt
	// An extra attempt would use up one of those after which the connection closes for good.
	if p.conn.Opts.MaxReconnect < 0 && p.conn.Opts.IgnoreAuthErrorAbort && p.conn.IsReconnecting() {
		if err := p.conn.ForceReconnect(); err != nil {
			return err
		}
		wait = waitForForcedAttempt
	}
	select {
	case <-settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
	}
	// This waits for an attempt that is running.
	if cause := p.conn.LastError(); p.conn.IsReconnecting() {
		return cmp.Or(cause, nats.ErrNoServers)
	}
	<-settled
	return nil
}

func (provided) reads() uint64 { return 0 }

func (p provided) replace(isDead func() bool) error {
	// A blocked write holds the lock, and may release it because the connection works again.
	if !p.conn.IsConnected() || !isDead() || !p.conn.Opts.AllowReconnect {
		return nil
	}
	return p.conn.ForceReconnect()
}

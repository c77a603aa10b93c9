package natsdep

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
)

// A check gives a provided connection this long to come back, before it reports why it has not.
const (
	waitForForcedAttempt = 250 * time.Millisecond
	waitForOwnAttempt    = nats.DefaultReconnectWait / 2 // Without it, a blip would look like an outage.
)

// Provided returns a source for a *nats.Conn that the graph builds, flushes and closes. It is checked
// as [Driver]'s is, and made to reconnect if it is half-open. Its options stay its own: give it
// nats.MaxReconnects(-1) and nats.IgnoreAuthErrorAbort(), or a long outage closes it for good.
// It is safe for concurrent use.
func Provided() deps.Source[*nats.Conn] { return deps.Provided(new(monitors).driver()) }

// monitors holds the monitor of each open connection, since one source may serve several applications.
type monitors struct {
	mu sync.Mutex
	of map[*nats.Conn]*monitor
}

// driver returns what both forms have in common.
func (ms *monitors) driver() deps.Driver[*nats.Conn] {
	return deps.Driver[*nats.Conn]{
		Watch:          func(conn *nats.Conn, calls *deps.Calls) bool { return ms.get(conn, nil).watch(calls) },
		Check:          func(ctx context.Context, conn *nats.Conn) error { return ms.get(conn, nil).check(ctx) },
		Recover:        func(_ context.Context, conn *nats.Conn) error { return ms.get(conn, nil).replaceIfHalfOpen() },
		Benign:         benign,
		IgnoresContext: true,
	}
}

// get returns conn's monitor. If it has none, it gets one until it is closed, as a connection that
// built has dialled, or else as a provided one.
func (ms *monitors) get(conn *nats.Conn, built *redialer) *monitor {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.of[conn]
	if m != nil {
		return m
	}
	if built != nil {
		m = newMonitor(conn, built.user, built)
	} else {
		m = newMonitor(conn, conn.Opts, provided{conn})
	}
	if ms.of == nil {
		ms.of = make(map[*nats.Conn]*monitor)
	}
	ms.of[conn] = m
	context.AfterFunc(m.life, func() {
		ms.mu.Lock()
		defer ms.mu.Unlock()
		delete(ms.of, conn)
	})
	return m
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

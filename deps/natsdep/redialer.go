package natsdep

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

var errNotStarted = errors.New("not dialled before its first check")

// redialer is the transport of a connection that the driver builds. It steers nats.go's reconnect
// loop through its two hooks: the dialer, and the pause between passes over the servers.
// ForceReconnect would not do to cut a pause short: it drops a connection that has just come up,
// and says nothing of how the attempt went.
type redialer struct {
	*dialer
	started atomic.Bool
	built   atomic.Pointer[nats.Conn]
	retry   chan chan<- error // A send ends the pause. The channel gets the cause if the pass fails.

	mu      sync.Mutex
	asker   chan<- error
	dialErr error
}

// build returns a connection that has not dialled yet.
func build(options nats.Options) (*nats.Conn, *redialer, error) {
	r := &redialer{dialer: newDialer(options), retry: make(chan chan<- error)}

	// Connect's one dial is refused, which leaves a connection that is reconnecting.
	options.CustomDialer = r
	options.CustomReconnectDelayCB = r.pause
	options.RetryOnFailedConnect = true
	options.SkipHostLookup = true // nats.go would look the name up here, and could not be aborted.
	options.AllowReconnect = true
	options.MaxReconnect = -1
	options.IgnoreAuthErrorAbort = true
	if report := options.ReconnectErrCB; report != nil {
		options.ReconnectErrCB = func(conn *nats.Conn, err error) {
			if !errors.Is(err, errNotStarted) {
				report(conn, err)
			}
		}
	}
	conn, err := options.Connect()
	if err != nil {
		r.abort()
		return nil, nil, err
	}
	r.built.Store(conn)
	return conn, r, nil
}

// Dial implements nats.CustomDialer.
func (r *redialer) Dial(network, address string) (net.Conn, error) {
	if !r.started.Load() {
		return nil, errNotStarted
	}
	conn, err := r.dialer.Dial(network, address)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialErr = err
	return conn, err
}

// reconnect has each server tried once, now.
func (r *redialer) reconnect(ctx context.Context, settled <-chan struct{}) error {
	r.started.Store(true)
	failed := make(chan error, 1)
	for retry := r.retry; ; retry = nil {
		select {
		case retry <- failed:
		case err := <-failed:
			return err
		case <-settled:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *redialer) reads() uint64 { return r.readCount.Load() }

// replace closes the socket, which works while a write holds the lock, and leaves requests waiting
// for their replies on the next one.
func (r *redialer) replace(func() bool) error {
	r.sockets.Drop()
	return nil
}

// pause runs between passes, without the connection's lock. It does the waiting itself, so that a
// check can end it, and returns what is left for nats.go to wait.
func (r *redialer) pause(passes int) time.Duration {
	r.reportFailedPass()
	timer := time.NewTimer(r.delay(passes))
	defer timer.Stop()
	select {
	case asker := <-r.retry:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.asker = asker
	case <-timer.C:
	case <-r.life.Done():
		return nats.DefaultReconnectWait // Conn.Close follows abort, and cuts this short.
	}
	return 0
}

func (r *redialer) reportFailedPass() {
	var handshakeErr error
	if conn := r.built.Load(); conn != nil {
		handshakeErr = conn.LastError()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.asker <- cmp.Or(r.dialErr, handshakeErr, nats.ErrNoServers):
	default: // Nobody has asked.
	}
	r.asker = nil
}

func (r *redialer) delay(passes int) time.Duration {
	if r.user.CustomReconnectDelayCB != nil {
		return r.user.CustomReconnectDelayCB(passes)
	}
	jitter := r.user.ReconnectJitter
	if r.user.Secure || r.user.TLSConfig != nil {
		jitter = r.user.ReconnectJitterTLS
	}
	return r.user.ReconnectWait + rand.N(max(jitter, 1))
}

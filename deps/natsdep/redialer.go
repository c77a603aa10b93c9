package natsdep

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/sockets"
)

var errNotStarted = errors.New("not dialled before its first check")

// redialer steers nats.go's reconnect loop through its two hooks: the dialer, and the pause between
// passes over the servers. ForceReconnect would not do to cut a pause short: it drops a connection
// that has just come up, and says nothing of how the attempt went.
type redialer struct {
	user    nats.Options // as they were before the redialer took over
	sockets sockets.Set
	started atomic.Bool
	built   atomic.Pointer[nats.Conn]
	retry   chan chan<- error // ends the pause; the channel gets the cause if the pass fails

	life   context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	asker   chan<- error
	dialErr error
}

func newRedialer(options *nats.Options) *redialer {
	r := &redialer{user: *options, retry: make(chan chan<- error)}
	r.life, r.cancel = context.WithCancel(context.Background())

	// Connect's one dial is refused, which leaves a connection that is reconnecting.
	options.CustomDialer = r
	options.CustomReconnectDelayCB = r.pause
	options.RetryOnFailedConnect = true
	options.SkipHostLookup = true // nats.go's lookup has no deadline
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
	return r
}

// abort ends whatever the connection is waiting for, and every later dial.
func (r *redialer) abort() {
	r.cancel()
	r.sockets.Close()
}

// Dial implements nats.CustomDialer.
func (r *redialer) Dial(network, address string) (net.Conn, error) {
	if !r.started.Load() {
		return nil, errNotStarted
	}
	r.sockets.Drop() // nats.go leaves the socket of a failed handshake open
	conn, err := r.sockets.Track(r.dial(network, address))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialErr = err
	return conn, err
}

func (r *redialer) dial(network, address string) (net.Conn, error) {
	if r.user.CustomDialer != nil {
		return r.user.CustomDialer.Dial(network, address)
	}
	dialer := net.Dialer{Timeout: cmp.Or(r.user.Timeout, nats.DefaultTimeout)}
	if r.user.Dialer != nil {
		dialer = *r.user.Dialer
	}
	// The option is read by name, because the oldest supported nats.go does not have it.
	if allow := reflect.Indirect(reflect.ValueOf(r.user).FieldByName("AllowMultipathTCP")); allow.Kind() == reflect.Bool {
		dialer.SetMultipathTCP(allow.Bool())
	}
	return dialer.DialContext(r.life, network, address)
}

// SkipTLSHandshake passes on the question that nats.go asks of a custom dialer.
func (r *redialer) SkipTLSHandshake() bool {
	dialer, ok := r.user.CustomDialer.(interface{ SkipTLSHandshake() bool })
	return ok && dialer.SkipTLSHandshake()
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
		return nats.DefaultReconnectWait // cut short by Conn.Close, which follows abort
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
	default: // nobody asked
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

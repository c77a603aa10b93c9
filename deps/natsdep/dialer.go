package natsdep

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// dialer dials as nats.go would, for one connection. Unlike nats.go, it can be aborted, and it
// sees the bytes that arrive.
type dialer struct {
	user          nats.Options // They are as they were before the dialer took over.
	sockets       sockets.Set
	readCount     atomic.Uint64
	lastConnected atomic.Pointer[time.Time]

	life   context.Context
	cancel context.CancelFunc
}

func newDialer(user nats.Options) *dialer {
	d := &dialer{user: user}
	d.life, d.cancel = context.WithCancel(context.Background())
	return d
}

// abort ends whatever the connection is waiting for, and every later dial.
func (d *dialer) abort() {
	d.cancel()
	d.sockets.Close()
}

// Dial implements nats.CustomDialer.
func (d *dialer) Dial(network, address string) (net.Conn, error) {
	d.sockets.Drop() // nats.go leaves the socket of a failed handshake open.
	conn, err := d.sockets.Track(d.dial(network, address))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	d.lastConnected.Store(&now)
	return countedConn{conn, &d.readCount}, nil
}

// SkipTLSHandshake passes on the question that nats.go asks of a custom dialer.
func (d *dialer) SkipTLSHandshake() bool {
	custom, ok := d.user.CustomDialer.(interface{ SkipTLSHandshake() bool })
	return ok && custom.SkipTLSHandshake()
}

func (d *dialer) dial(network, address string) (conn net.Conn, err error) {
	if d.user.CustomDialer != nil {
		return d.user.CustomDialer.Dial(network, address)
	}
	dialer := net.Dialer{Timeout: cmp.Or(d.user.Timeout, nats.DefaultTimeout)}
	if d.user.Dialer != nil {
		dialer = *d.user.Dialer
	}
	// The option is read by name, because the oldest supported nats.go does not have it.
	if allow := reflect.Indirect(reflect.ValueOf(d.user).FieldByName("AllowMultipathTCP")); allow.Kind() == reflect.Bool {
		dialer.SetMultipathTCP(allow.Bool())
	}
	addresses := d.resolve(dialer.Resolver, address)
	dialer.Timeout /= time.Duration(len(addresses))
	for _, address := range addresses {
		if conn, err = dialer.DialContext(d.life, network, address); err == nil {
			break
		}
	}
	return conn, err
}

// resolve runs before the dial's timeout begins, as in nats.go, so that a slow resolver fails no
// dial. If it finds nothing, it leaves the error to the dial.
func (d *dialer) resolve(resolver *net.Resolver, address string) []string {
	host, port, err := net.SplitHostPort(address)
	if err != nil || d.user.SkipHostLookup {
		return []string{address}
	}
	found, err := resolver.LookupHost(d.life, host)
	if err != nil || len(found) == 0 {
		return []string{address}
	}
	addresses := make([]string, len(found))
	for i, ip := range found {
		addresses[i] = net.JoinHostPort(ip, port)
	}
	if !d.user.NoRandomize {
		rand.Shuffle(len(addresses), reflect.Swapper(addresses))
	}
	return addresses
}

// countedConn counts the reads that bring bytes.
type countedConn struct {
	net.Conn
	reads *atomic.Uint64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.reads.Add(1)
	}
	return n, err
}

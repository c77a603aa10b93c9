package httpdep

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// A pool is the transport that Driver gave a client, which the options may have hidden or replaced.
type pool struct {
	transport *http.Transport
	open      sockets.Set
	used      atomic.Bool
}

// newTransport does not clone http.DefaultTransport, which a program may have replaced.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:     true,
		MaxIdleConns:          100,
		MaxIdleConnsPerHost:   100,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second},
	}
}

func (p *pool) trackSockets() {
	dial := p.transport.DialContext
	if dial == nil {
		return
	}
	p.transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		p.used.Store(true)
		conn, err := dial(ctx, network, addr)
		tracked, err := p.open.Track(conn, err)
		if half, ok := conn.(halfCloser); ok && err == nil {
			return duplexSocket{tracked, half}, nil
		}
		return tracked, err
	}
}

type halfCloser interface{ CloseWrite() error }

// duplexSocket keeps the half-close that upgraded connections rely on.
type duplexSocket struct {
	net.Conn
	halfCloser
}

// transportOf returns the transport beneath client, or nil if it is out of sight. hidden says that
// it lies under a wrapper, which may add credentials. own is nil for a provided client.
func transportOf(client *http.Client, own *pool) (transport *http.Transport, hidden bool) {
	next := client.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	for guard, ok := next.(*guarded); ok; guard, ok = next.(*guarded) {
		next = guard.transport()
	}
	if transport, ok := next.(*http.Transport); ok {
		return transport, false
	}
	if own != nil && own.used.Load() {
		return own.transport, true
	}
	return nil, true
}

func closeIdle(client *http.Client, own *pool) {
	client.CloseIdleConnections()
	if own != nil {
		own.transport.CloseIdleConnections() // few wrappers pass the call on
	}
}

// apartFrom returns a transport that connects as t does, but shares neither its pool nor its limit.
func apartFrom(t *http.Transport) *http.Transport {
	apart := t.Clone()
	apart.MaxConnsPerHost, apart.DisableKeepAlives = 0, true
	// A clone offers the protocols that t does, even where it would not speak them.
	if config := apart.TLSClientConfig; config != nil && slices.Contains(config.NextProtos, "h2") {
		apart.ForceAttemptHTTP2 = true
	}
	return apart
}

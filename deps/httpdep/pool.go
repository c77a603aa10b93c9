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

	calls   *recorder // It is nil until the client is watched.
	passive passiveCheck
}

// newTransport has the settings of http.DefaultTransport, which it does not clone, since a program may
// have replaced that.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:     true,
		MaxIdleConns:          100,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		HTTP2:                 new(http.HTTP2Config), // Options may set its fields.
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
	for layer, ok := next.(*roundTripper); ok; layer, ok = next.(*roundTripper) {
		next = layer.transport()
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

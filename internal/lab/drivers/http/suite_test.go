//go:build long

package http_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

type (
	setup  = conformance.Setup[*http.Client]
	faulty = conformance.Misconfiguration[*http.Client]
)

func newSetup(t *testing.T, p protocol) (r setup, addr string) {
	s := startServer(t, p)
	proxy := conformance.Proxy(t, s.addr)
	addr = proxy.Addr()
	return setup{
		Proxies:  []*faultproxy.Proxy{proxy},
		Call:     call(p.url(addr, "/200")),
		Restart:  s.restart,
		Saturate: func(client *http.Client) func() error { return s.saturate(client, p.url(addr, "/slow")) },
		Benign: map[string]func(context.Context, *http.Client) error{
			"not found": call(p.url(addr, "/404")),
			"conflict":  call(p.url(addr, "/409")),
		},
	}, addr
}

func TestDriver(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		conformance.Run(t, func(t *testing.T) setup {
			r, addr := newSetup(t, p)
			r.Source = httpdep.Driver(p.url(addr, "/200"), trust, limitConnections)
			r.Misconfigured = map[string]faulty{
				"empty":          {Driver: httpdep.Driver(" "), Says: "empty"},
				"no host":        {Driver: httpdep.Driver(p.url(strings.TrimPrefix(addr, "127.0.0.1"), "/200")), Says: "no host"},
				"malformed":      {Driver: httpdep.Driver("http://app:hunter2/s3cret@" + addr), Says: "percent-encode"},
				"wrong password": {Driver: httpdep.Driver(p.scheme+"://app:hunter2@"+addr+"/200", trust), Says: "check the credentials"},
			}
			if p == http2 {
				r.Misconfigured["untrusted"] = faulty{Driver: httpdep.Driver(p.url(addr, "/200")), Says: "trusted certificates"}
			} else {
				r.Misconfigured["no TLS"] = faulty{Driver: httpdep.Driver(http2.url(addr, "/200")), Says: "speaks plaintext"}
			}
			return r
		})
	})
}

func TestProvided(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		conformance.Run(t, func(t *testing.T) setup {
			r, addr := newSetup(t, p)
			r.Source = httpdep.Provided(p.url(addr, "/200"))
			r.Graph = fx.Provide(newOwnClient)
			r.Misconfigured = map[string]faulty{"wrong password": {Says: "check the credentials", Graph: fx.Provide(func(lc fx.Lifecycle) *http.Client {
				client := newOwnClient(lc)
				client.Transport = wrongPassword{client.Transport}
				return client
			})}}
			return r
		})
	})
}

func newOwnClient(lc fx.Lifecycle) *http.Client {
	// CloseIdleConnections misses a connection whose cancelled request is still winding up.
	running, stop := context.WithCancel(context.Background())
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil {
				context.AfterFunc(running, func() { _ = conn.Close() })
			}
			return conn, err
		},
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 10 * time.Second,
	}}
	trust(client)
	limitConnections(client)
	lc.Append(fx.StopHook(stop))
	return client
}

// wrongPassword replaces the credentials of every request.
type wrongPassword struct{ next http.RoundTripper }

func (w wrongPassword) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.SetBasicAuth("app", "hunter2")
	return w.next.RoundTrip(request)
}

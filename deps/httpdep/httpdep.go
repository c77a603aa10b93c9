// Package httpdep declares an HTTP service as a dependency.
//
//	deps.Optional("rates", httpdep.Driver("https://rates.internal/healthz"))
//
// [Driver] builds and closes the client, and [Provided] watches one that the graph builds. The check
// is a GET that must answer 2xx. [Passive] is for a service that has no health route. Of the statuses,
// only 5xx and 429 count against the circuit.
//
// An [http.Client] returns no error for a 503. Inside a handle's Do, send requests with [Do], which
// does. For a bare client, such as one that an SDK takes, add [deps.Guarded] to the declaration, or
// give a client of your own a [RoundTripper].
package httpdep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// Driver returns a driver whose check is a GET of checkURL, which must answer 2xx with a whole body
// and without a redirect. The client is built without I/O, so a critical declaration provides the
// bare *http.Client.
//
// The client has an [*http.Transport] of its own, with the settings of [http.DefaultTransport], which
// opts may change or wrap. A declaration then wraps the result, so that the status follows the
// client's requests to checkURL's host.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(checkURL string, opts ...func(*http.Client)) deps.Driver[*http.Client] {
	return newDriver(checkURL, false, opts)
}

// Passive is [Driver] for a service that has no health route, such as one behind an SDK. It sends
// no request of its own, and judges the service by the client's requests to the host of baseURL and
// its subdomains. While there are none, it only opens a connection, which is what a start waits for.
//
// The driver is safe for concurrent use, and may serve several applications.
func Passive(baseURL string, opts ...func(*http.Client)) deps.Driver[*http.Client] {
	return newDriver(baseURL, true, opts)
}

// Provided returns a source for an *http.Client that the graph builds and closes. It is checked and
// watched as [Driver]'s is, so its Transport is wrapped inside fx.New. Its requests to other hosts
// are left alone. The source is safe for concurrent use.
func Provided(checkURL string) deps.Source[*http.Client] {
	driver := Driver(checkURL)
	driver.New, driver.Placeholder, driver.Close = nil, nil, nil
	return deps.Provided(driver)
}

// A driver holds what the functions of one deps.Driver share.
type driver struct {
	server     endpoint
	addressErr error
	opts       []func(*http.Client)
	pools      driverkit.Clients[*http.Client, pool]
	latest     atomic.Pointer[pool] // It lies beneath a client that the graph has decorated.
}

func newDriver(address string, passive bool, opts []func(*http.Client)) deps.Driver[*http.Client] {
	d := &driver{server: endpoint{passive: passive}, opts: opts}
	var err error
	if d.server.url, err = serveraddr.ParseURL(serveraddr.Trim(address), "http", "https"); err != nil {
		d.server.url, d.addressErr = new(url.URL), deps.Misconfigured(fmt.Errorf("http: %w", err))
	}
	return deps.Driver[*http.Client]{
		New: func() (*http.Client, error) {
			if d.addressErr != nil {
				return nil, d.addressErr
			}
			return d.build(d.opts), nil
		},
		Placeholder: d.placeholder, Check: d.check, Watch: d.watch, Guard: d.guard, Close: d.close, Benign: benign,
	}
}

func (d *driver) build(opts []func(*http.Client)) *http.Client {
	own := &pool{transport: newTransport()}
	client := &http.Client{Transport: own.transport}
	driverkit.Apply(client, opts)
	own.trackSockets()
	d.pools.Add(client, own)
	d.latest.Store(own)
	return client
}

// placeholder builds a client that sends nothing. It keeps the user's options, for their wrappers,
// if it is the address that is wrong.
func (d *driver) placeholder() *http.Client {
	var opts []func(*http.Client)
	if d.addressErr != nil {
		opts = d.opts
	}
	client := d.build(opts)
	client.Transport = refuser{cmp.Or(client.Transport, http.DefaultTransport)}
	return client
}

func (d *driver) check(ctx context.Context, client *http.Client) error {
	if d.addressErr != nil {
		return d.addressErr
	}
	own := d.pools.Get(client)
	if !d.server.passive {
		var calls *recorder
		if layer := attached(client, d.server); layer != nil {
			calls = layer.recorder
		}
		return d.server.check(ctx, client, own, calls)
	}
	if own = cmp.Or(own, d.latest.Load()); own == nil {
		own = &pool{transport: newTransport()}
	}
	transport, _ := transportOf(client, own)
	return own.passive.check(ctx, d.server, cmp.Or(transport, own.transport), own.calls)
}

func (d *driver) watch(client *http.Client, calls *deps.Calls) bool {
	if client == nil {
		return false
	}
	r := &recorder{calls: calls, server: d.server}
	own := d.pools.Get(client)
	if own != nil {
		r.anyHost.Store(true)
		own.calls = r
	} else if d.server.passive {
		d.pools.Add(client, &pool{transport: newTransport(), calls: r}) // The graph has replaced ours.
	}
	attach(client, r)
	return true
}

func (d *driver) guard(client *http.Client, calls *deps.Calls) error {
	if client == nil {
		return errors.New("http: the client is nil")
	}
	attached(client, d.server).admitter = (*watch.Calls)(calls)
	return nil
}

func (d *driver) close(_ context.Context, client *http.Client) error {
	own := d.pools.Remove(client)
	closeIdle(client, own)
	if own != nil {
		own.open.Close()
	}
	return nil
}

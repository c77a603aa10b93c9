// Package httpdep declares an HTTP service as a dependency, and guards its calls with a breaker.
//
//	deps.Optional("rates", httpdep.Driver("https://rates.internal/healthz"))
//
// [Driver] builds and closes the client, and [Provided] watches one that the graph builds. The check
// is a GET that must answer 2xx. Of the statuses, only 5xx and 429 count against the circuit.
//
// An [http.Client] returns no error for a 503. Inside a handle's Do, send requests with [Do], which
// does. For a bare client, such as one that an SDK takes, use [RoundTripper].
package httpdep

import (
	"context"
	"fmt"
	"net/http"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver whose check is a GET of checkURL, which must answer 2xx with a whole body
// and without a redirect. The client is built without I/O, so a critical declaration provides the
// bare *http.Client.
//
// The client has an [*http.Transport] of its own, with net/http's defaults, HTTP/2 pings after 5s
// of silence and up to 100 idle connections to a host. opts run last. Change or wrap that transport
// rather than replace it, or it takes those settings with it.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(checkURL string, opts ...func(*http.Client)) deps.Driver[*http.Client] {
	target, err := parseCheckURL(checkURL)
	var pools driverkit.Clients[*http.Client, pool]
	return deps.Driver[*http.Client]{
		New: func() (*http.Client, error) {
			if err != nil {
				return nil, err
			}
			own := &pool{transport: newTransport()}
			client := &http.Client{Transport: own.transport}
			driverkit.Apply(client, opts)
			own.trackSockets()
			pools.Add(client, own)
			return client, nil
		},
		Check: func(ctx context.Context, client *http.Client) error {
			if err != nil {
				return err
			}
			return target.check(ctx, client, pools.Get(client))
		},
		Recover: func(_ context.Context, client *http.Client) error {
			closeIdle(client, pools.Get(client))
			return nil
		},
		Close: func(_ context.Context, client *http.Client) error {
			own := pools.Remove(client)
			closeIdle(client, own)
			if own != nil {
				own.open.Close()
			}
			return nil
		},
		Benign: benign,
	}
}

// Provided returns a source for an *http.Client that the graph builds and closes. It is checked as
// [Driver]'s is, but its settings stay its own: set the transport's HTTP2.SendPingTimeout, or a
// busy HTTP/2 connection outlives a silent failover. It is safe for concurrent use.
func Provided(checkURL string) deps.Source[*http.Client] {
	driver := Driver(checkURL)
	driver.New, driver.Close = nil, nil
	return deps.Provided(driver)
}

func parseCheckURL(address string) (endpoint, error) {
	parsed, err := serveraddr.ParseURL(serveraddr.Trim(address), "http", "https")
	if err != nil {
		return endpoint{}, deps.Misconfigured(fmt.Errorf("http: %w", err))
	}
	return endpoint{parsed}, nil
}

// Package redisdep declares a go-redis client as a dependency: of one server, of a master that
// sentinels name, or of a cluster.
//
//	deps.Critical("cache", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL")))
//
// [Driver], [SentinelDriver] and [ClusterDriver] build and close the client. [Provided] and
// [ProvidedCluster] watch one that the graph builds. The check does not queue behind a full pool.
// [redis.Nil] and other replies about one command do not count against the circuit.
package redisdep

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for the server at url: redis://, rediss:// or unix://, as
// [redis.ParseURL] reads it, except that a missing host is an error. The client is built without
// I/O, so a critical declaration provides the bare *redis.Client.
//
// Three defaults differ from go-redis's: calls honour their context's deadline, a failed dial is
// not repeated, and neither is a command, since one whose reply was lost would run twice. The
// URL's max_retries and dialer_retries override them, and opts, which run last, override anything.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...func(*redis.Options)) deps.Driver[*redis.Client] {
	return newDriver(checkClient, func(open *sockets.Set) (*redis.Client, checker, error) {
		options, query, err := parse(url, redis.ParseURL, "redis", "rediss", "unix")
		if err != nil {
			return nil, nil, err
		}
		setDefaults(query, &options.ContextTimeoutEnabled, &options.MaxRetries, &options.DialerRetries)
		driverkit.Apply(options, opts)
		if options.Addr == "" {
			return nil, nil, serveraddr.ErrEmpty
		}
		options.Dialer = tracked(open, options.Dialer, options.TLSConfig, options.DialTimeout)
		client := redis.NewClient(options)
		return client, func(ctx context.Context) error { return checkServer(ctx, client) }, nil
	})
}

// Provided returns a source for a *redis.Client that the graph builds and closes. It is checked as
// [Driver]'s is or, if it comes from [redis.NewFailoverClient], as [SentinelDriver]'s is. Its
// options stay its own: set ContextTimeoutEnabled, or calls outlast their deadlines, and MaxRetries
// to -1, or a write may run twice. It is safe for concurrent use.
func Provided() deps.Source[*redis.Client] {
	return deps.Provided(deps.Driver[*redis.Client]{Check: checkClient, Benign: benign})
}

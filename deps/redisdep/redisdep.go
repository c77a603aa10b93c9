// Package redisdep declares a go-redis client as a dependency: of one server, of a master that
// sentinels name, or of a cluster.
//
//	deps.Critical("cache", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL")))
//
// [Driver], [SentinelDriver] and [ClusterDriver] build and close the client. [Provided] and
// [ProvidedCluster] watch one that the graph builds. All take [deps.Guarded].
//
// A hook on the client reports its calls, so the status follows them as well as the checks.
// [redis.Nil] and other replies about one command do not count against the circuit, and a server
// that refuses writes is a Warning.
package redisdep

import (
	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for the server at url: redis://, rediss:// or unix://, as
// [redis.ParseURL] reads it, except that a missing host is an error. The client is built without
// I/O, so a critical declaration provides the bare *redis.Client. opts run last.
//
// The client has go-redis's defaults, but for one: a write whose reply was lost is not sent again,
// since it would run twice. Reads, and commands that cannot have run, are retried as usual. Setting
// MaxRetries, or max_retries in the URL, brings go-redis's own retries back. Under [deps.Guarded],
// a Timeout in [deps.Breaker] sets ContextTimeoutEnabled too.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...func(*redis.Options)) deps.Driver[*redis.Client] {
	return singleClients.building(func(*sockets.Set) (*redis.Client, *hook, error) {
		options, err := parse(url, redis.ParseURL, "redis", "rediss", "unix")
		if err != nil {
			return nil, nil, err
		}
		driverkit.Apply(options, opts)
		if options.Addr == "" {
			return nil, nil, serveraddr.ErrEmpty
		}
		dial := orDefault(options.Dialer, options.TLSConfig, options.DialTimeout)
		client, retries := withSafeRetries(&options.MaxRetries, options.Dialer != nil || retriesAfterOwnDialer(),
			func() *redis.Client { return redis.NewClient(options) })
		return client, &hook{checker: newServerChecker(client, dial), retries: retries}, nil
	})
}

// Provided returns a source for a *redis.Client that the graph builds and closes. It is checked as
// [Driver]'s is or, if it comes from [redis.NewFailoverClient], as [SentinelDriver]'s is. Its
// options stay its own, so with go-redis's default MaxRetries a write may run twice. It is safe for
// concurrent use.
func Provided() deps.Source[*redis.Client] { return singleClients.wired().Provided() }

package redisdep

import (
	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// ClusterDriver returns a driver for the cluster at url, as [redis.ParseClusterURL] reads it.
//
//	redis://app:password@n1:6379?addr=n2:6379&addr=n3:6379
//
// The dependency is Up while a master answers and says that the cluster is serving, with a Warning
// if another fails. So one lost master makes it Down only if the cluster then refuses every key, as
// it does by default when no replica takes over. Likewise, with several masters, failed calls open
// the circuit only while checks fail too. The defaults are [Driver]'s, and opts run last: a write
// whose reply was lost is not sent again unless MaxRetries is positive.
//
// The driver is safe for concurrent use, and may serve several applications.
func ClusterDriver(url string, opts ...func(*redis.ClusterOptions)) deps.Driver[*redis.ClusterClient] {
	return clusterClients.building(func(*sockets.Set) (*redis.ClusterClient, *hook, error) {
		options, err := parse(url, redis.ParseClusterURL, "redis", "rediss")
		if err != nil {
			return nil, nil, err
		}
		driverkit.Apply(options, opts)
		if err := requireHosts(options.Addrs); err != nil {
			return nil, nil, err
		}
		client := redis.NewClusterClient(options)
		if options.MaxRetries <= 0 {
			sendOnce(client)
		}
		return client, &hook{checker: newClusterChecker(client)}, nil
	})
}

// ProvidedCluster returns a source for a *redis.ClusterClient that the graph builds and closes. It
// is checked as [ClusterDriver]'s is. Its options stay its own, and go-redis sends a command again
// when its reply is lost, so a write may run twice. It is safe for concurrent use.
func ProvidedCluster() deps.Source[*redis.ClusterClient] { return clusterClients.wired().Provided() }

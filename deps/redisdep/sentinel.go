package redisdep

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// failoverAddr is what go-redis gives a failover client for an address.
const failoverAddr = "FailoverClient"

// SentinelDriver returns a driver for the master that sentinels name. url is as
// [redis.ParseFailoverURL] reads it: its user and password are the sentinels', and the master's go
// in the query.
//
//	redis://s1:26379?addr=s2:26379&addr=s3:26379&master_name=orders&password=...
//
// The dependency is Up while the master answers, if only on connections that are already open. Its
// defaults are [Driver]'s, and opts run last. For a client that the graph builds, use [Provided].
//
// The driver is safe for concurrent use, and may serve several applications.
func SentinelDriver(url string, opts ...func(*redis.FailoverOptions)) deps.Driver[*redis.Client] {
	return singleClients.building(func(open *sockets.Set) (*redis.Client, *hook, error) {
		options, err := parse(url, redis.ParseFailoverURL, "redis", "rediss")
		if err != nil {
			return nil, nil, err
		}
		driverkit.Apply(options, opts)
		if err := validateFailover(options); err != nil {
			return nil, nil, err
		}
		options.Dialer = tracked(open, orDefault(options.Dialer, options.TLSConfig, options.DialTimeout))
		name := fmt.Sprintf("redis %q behind the sentinels at %s", options.MasterName, strings.Join(options.SentinelAddrs, ", "))
		client, retries := withSafeRetries(&options.MaxRetries, true, func() *redis.Client { return redis.NewFailoverClient(options) })
		return client, &hook{checker: newMasterChecker(client, name, options.SentinelPassword), retries: retries}, nil
	})
}

func validateFailover(options *redis.FailoverOptions) error {
	switch {
	case options.MasterName == "":
		return errors.New("the address names no master: add ?master_name=")
	case options.RouteByLatency, options.RouteRandomly: // go-redis would panic
		return errors.New("route_by_latency and route_randomly need redis.NewFailoverClusterClient: " +
			"build that, and declare it with redisdep.ProvidedCluster")
	}
	return requireHosts(options.SentinelAddrs)
}

// masterChecker logs in at each check, because only a dial makes go-redis ask a sentinel. That is
// how it learns of a silent sentinel, and of a failover whose announcement it missed.
type masterChecker struct{ *poolChecker }

func newMasterChecker(client *redis.Client, name, sentinelPassword string) checker {
	// Lookups take turns, since one that waits for go-redis's lock cannot be cancelled.
	turn := make(chan struct{}, 1)
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			// go-redis leaves a silent sentinel only if the lookup's context outlasts the reads that time out.
			return client.Options().Dialer(poolcheck.Lasting(ctx), network, addr)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return masterChecker{newPoolChecker(client, dial, ping, func(err error) error {
		return describe(name, err, client.Options().Password, sentinelPassword)
	})}
}

func (m masterChecker) Check(ctx context.Context) error {
	m.LoginFailed()
	return m.poolChecker.Check(ctx)
}

package redisdep

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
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
	return newDriver(checkClient, func(open *sockets.Set) (*redis.Client, checker, error) {
		options, query, err := parse(url, redis.ParseFailoverURL, "redis", "rediss")
		if err != nil {
			return nil, nil, err
		}
		setDefaults(query, &options.ContextTimeoutEnabled, &options.MaxRetries, &options.DialerRetries)
		driverkit.Apply(options, opts)
		if err := validateFailover(options); err != nil {
			return nil, nil, err
		}
		options.Dialer = tracked(open, options.Dialer, options.TLSConfig, options.DialTimeout)
		client := redis.NewFailoverClient(options)
		name := fmt.Sprintf("redis %q behind the sentinels at %s", options.MasterName, strings.Join(options.SentinelAddrs, ", "))
		return client, func(ctx context.Context) error {
			return describe(name, reachMaster(ctx, client), options.Password, options.SentinelPassword)
		}, nil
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

// reachMaster always opens a connection, because only a dial makes go-redis ask a sentinel. That is
// how it learns of a silent sentinel, and of a failover whose announcement it missed.
func reachMaster(ctx context.Context, client *redis.Client) error {
	ctx, stop := driverkit.ForCheck(ctx)
	defer stop()
	lookup, cancel := driverkit.Share(ctx, 0.8)
	defer cancel()
	// A silent sentinel is asked twice, and then waited for once more beside the others.
	step := driverkit.Remaining(lookup) / 4
	options := client.Options()
	err := askApart(lookup, options, func(ctx context.Context, network, addr string) (net.Conn, error) {
		return options.Dialer(stepped{ctx, step}, network, addr)
	}, ping)
	return reachOr(ctx, client, ping, func() error { return err })
}

// stepped is a context that gives each read a deadline of its own, and outlives it. go-redis gives
// up on a silent sentinel only if the read times out before the context ends, so with a plain
// deadline it would ask the same one for ever.
type stepped struct {
	context.Context
	step time.Duration
}

func (s stepped) Deadline() (time.Time, bool) {
	return time.Now().Add(min(s.step, driverkit.Remaining(s.Context))), true
}

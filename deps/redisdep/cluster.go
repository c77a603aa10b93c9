package redisdep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
	"github.com/readyfx/readyfx/internal/bounded"
)

// ClusterDriver returns a driver for the cluster at url, as [redis.ParseClusterURL] reads it.
//
//	redis://app:password@n1:6379?addr=n2:6379&addr=n3:6379
//
// The dependency is Up while a master answers and says that the cluster is serving. So one lost
// master makes it Down only if the cluster then refuses every key, as it does by default when no
// replica takes over. The defaults are [Driver]'s, and opts run last. Redirections are followed,
// but a command whose reply was lost is not sent again unless MaxRetries is positive.
//
// The driver is safe for concurrent use, and may serve several applications.
func ClusterDriver(url string, opts ...func(*redis.ClusterOptions)) deps.Driver[*redis.ClusterClient] {
	return newDriver(checkCluster, func(open *sockets.Set) (*redis.ClusterClient, checker, error) {
		options, query, err := parse(url, redis.ParseClusterURL, "redis", "rediss")
		if err != nil {
			return nil, nil, err
		}
		setDefaults(query, &options.ContextTimeoutEnabled, &options.MaxRetries, &options.DialerRetries)
		driverkit.Apply(options, opts)
		if err := requireHosts(options.Addrs); err != nil {
			return nil, nil, err
		}
		options.Dialer = tracked(open, options.Dialer, options.TLSConfig, options.DialTimeout)
		client := redis.NewClusterClient(options)
		if options.MaxRetries <= 0 {
			sendOnce(client)
		}
		return client, func(ctx context.Context) error { return checkCluster(ctx, client) }, nil
	})
}

// ProvidedCluster returns a source for a *redis.ClusterClient that the graph builds and closes. It
// is checked as [ClusterDriver]'s is, but its options stay its own: set ContextTimeoutEnabled, or
// calls outlast their deadlines. go-redis sends a command again when its reply is lost, so a write
// may run twice. It is safe for concurrent use.
func ProvidedCluster() deps.Source[*redis.ClusterClient] {
	return deps.Provided(deps.Driver[*redis.ClusterClient]{Check: checkCluster, Benign: benign})
}

func checkCluster(ctx context.Context, client *redis.ClusterClient) error {
	options := client.Options()
	name := "redis cluster"
	if len(options.Addrs) > 0 {
		name += " at " + strings.Join(options.Addrs, ", ")
	}
	return describe(name, reachCluster(ctx, client), options.Password)
}

// reachCluster asks every master side by side, so that each pool is rid of its mute connections.
func reachCluster(ctx context.Context, client *redis.ClusterClient) error {
	ctx, cancel := driverkit.Share(ctx, 0.8) // a silent master must not make the others' answer late
	defer cancel()
	nodes, err := masters(ctx, client)
	if err != nil {
		return err
	}
	ask := question(isServing)
	if client.Options().ClusterSlots != nil {
		ask = ping // the client shards by itself, over servers that know of no cluster
	}
	errs := make([]error, len(nodes))
	var asks sync.WaitGroup
	for i, node := range nodes {
		asks.Go(func() {
			if err := reach(ctx, node, ask); err != nil {
				errs[i] = fmt.Errorf("master %s: %w", node.Options().Addr, err)
			}
		})
	}
	asks.Wait()
	if slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		client.ReloadState(ctx) // in the background: a replica may have taken over
	}
	if slices.Contains(errs, nil) {
		return nil
	}
	return errs[max(slices.IndexFunc(errs, isReply), 0)] // an answer explains more than a silence
}

// masters returns the masters that the client knows, and has it look for them if it knows none.
func masters(ctx context.Context, client *redis.ClusterClient) ([]*redis.Client, error) {
	// Under an ended context, go-redis skips a reload that would queue behind the service's pools.
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if nodes, err := listMasters(ended, client); err == nil {
		return nodes, nil
	}
	// A provided client may ignore ctx. It runs one reload at a time, which ends at its ReadTimeout.
	var nodes []*redis.Client
	err := bounded.Call(ctx, 0, func(ctx context.Context) (err error) {
		nodes, err = listMasters(ctx, client)
		return err
	}, nil)
	switch {
	case errors.Is(err, bounded.ErrAbandoned):
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	}
	return nodes, nil
}

func listMasters(ctx context.Context, client *redis.ClusterClient) ([]*redis.Client, error) {
	var mu sync.Mutex
	var nodes []*redis.Client
	err := client.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	})
	if err == nil && len(nodes) == 0 {
		return nil, errNotServing
	}
	// In order, so that an outage gives the same error each time.
	slices.SortFunc(nodes, func(a, b *redis.Client) int { return strings.Compare(a.Options().Addr, b.Options().Addr) })
	return nodes, err
}

// isServing asks what PING does not tell: a node answers that while it refuses every key.
func isServing(ctx context.Context, node *redis.Client) error {
	info, err := node.ClusterInfo(ctx).Result()
	if err == nil && !strings.Contains(info, "cluster_state:ok") {
		return errNotServing
	}
	return unlessForbidden(err, "'cluster")
}

const errNotServing = reply("the cluster is not serving: some slots have no master, or most masters are out of reach")

// reply is a server's answer, in our words.
type reply string

func (r reply) Error() string { return string(r) }
func (reply) RedisError()     {}

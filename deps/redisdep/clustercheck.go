package redisdep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// clusterChecker checks the pool of each master.
type clusterChecker struct {
	client *redis.ClusterClient
	// size is how many masters own slots, as the cluster last said, or zero. The client's list may
	// also have one that has failed and been replaced.
	size atomic.Int64

	mu       sync.Mutex
	checkers map[*redis.Client]*poolChecker
	closed   bool
}

func newClusterChecker(client *redis.ClusterClient) checker { return &clusterChecker{client: client} }

func (c *clusterChecker) Check(ctx context.Context) error {
	options := c.client.Options()
	name := "redis cluster"
	if len(options.Addrs) > 0 {
		name += " at " + strings.Join(options.Addrs, ", ")
	}
	return describe(name, c.askMasters(ctx), options.Password)
}

func (c *clusterChecker) askMasters(ctx context.Context) error {
	lookup, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	nodes, err := masters(lookup, c.client)
	if err != nil {
		return err
	}
	errs := make([]error, len(nodes))
	var asks sync.WaitGroup
	for i, checker := range c.follow(nodes) {
		asks.Go(func() { errs[i] = checker.Check(ctx) })
	}
	asks.Wait()

	var warning error
	var failures []error
	for _, err := range errs {
		if watch.IsWarning(err) {
			warning = cmp.Or(warning, err)
		} else if err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return warning
	}
	c.client.ReloadState(ctx) // It runs in the background. A replica may have taken over.
	answering, size := len(nodes)-len(failures), cmp.Or(int(c.size.Load()), len(nodes))
	switch {
	case answering == 0:
		return failures[max(slices.IndexFunc(failures, isReply), 0)] // An answer explains more than a silence.
	case answering >= size:
		return warning
	}
	return deps.Warn(fmt.Errorf("%d of %d masters fail, and so will calls for their keys: %w", size-answering, size, failures[0]))
}

// follow returns a checker for each of nodes, and closes those of the nodes that are masters no more.
func (c *clusterChecker) follow(nodes []*redis.Client) []*poolChecker {
	ask := question(c.isServing)
	if c.client.Options().ClusterSlots != nil {
		ask = ping // The client shards by itself, over servers that know of no cluster.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.checkers
	c.checkers = make(map[*redis.Client]*poolChecker, len(nodes))
	var checkers []*poolChecker
	for _, node := range nodes {
		checker := earlier[node]
		if delete(earlier, node); checker == nil {
			checker = newPoolChecker(node, node.Options().Dialer, ask, func(err error) error {
				return diagnose.Name("master "+node.Options().Addr, err)
			})
		}
		if c.closed {
			checker.Close()
		}
		c.checkers[node], checkers = checker, append(checkers, checker)
	}
	for _, checker := range earlier {
		checker.Close()
	}
	return checkers
}

// isSharded reports whether the last check found more than one master.
func (c *clusterChecker) isSharded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.checkers) > 1
}

func (c *clusterChecker) LoginFailed() { c.each((*poolChecker).LoginFailed) }

// Yield is never called, since it is the nodes' clients that dial.
func (c *clusterChecker) Yield() {}

func (c *clusterChecker) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.each((*poolChecker).Close)
}

func (c *clusterChecker) each(do func(*poolChecker)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, checker := range c.checkers {
		do(checker)
	}
}

// ended returns a context under which go-redis uses the nodes that it knows, and skips a reload
// that would queue behind the service's pools.
func ended(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

// masters returns the masters that the client knows, and has it look for them if it knows none.
func masters(ctx context.Context, client *redis.ClusterClient) ([]*redis.Client, error) {
	if nodes, err := listMasters(ended(ctx), client); err == nil {
		return nodes, nil
	}
	// The client may ignore ctx. It runs one reload at a time, which ends at its ReadTimeout.
	var nodes []*redis.Client
	lookup := driverkit.Begin(func() (err error) {
		nodes, err = listMasters(ctx, client)
		return err
	})
	if !lookup.Wait(ctx) {
		return nil, ctx.Err()
	}
	return nodes, lookup.Err()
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
func (c *clusterChecker) isServing(ctx context.Context, node redis.Cmdable) error {
	info, err := node.ClusterInfo(ctx).Result()
	if err == nil && !strings.Contains(info, "cluster_state:ok") {
		return errNotServing
	}
	for line := range strings.FieldsSeq(info) {
		if digits, ok := strings.CutPrefix(line, "cluster_size:"); ok {
			size, _ := strconv.ParseInt(digits, 10, 64) // Zero stands for unknown.
			c.size.Store(size)
		}
	}
	return unlessForbidden(err, "'cluster")
}

const errNotServing = reply("the cluster is not serving: some slots have no master, or most masters are out of reach")

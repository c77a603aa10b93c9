package redisdep

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/watch"
)

// A checker checks one client. Its methods are those of [poolcheck.Checker].
type checker interface {
	Check(context.Context) error
	Yield()
	LoginFailed()
	Close()
}

// A question is one cheap round trip to a server.
type question func(context.Context, redis.Cmdable) error

// ping takes an access list that forbids PING for an answer: the server let the user in.
func ping(ctx context.Context, client redis.Cmdable) error {
	return unlessForbidden(client.Ping(ctx).Err(), "'ping'")
}

// newClientChecker checks a client of one server or of sentinels, by what its options reveal.
func newClientChecker(client *redis.Client) checker {
	if client.Options().Addr == failoverAddr {
		return newMasterChecker(client, "redis behind sentinels", "")
	}
	return newServerChecker(client, client.Options().Dialer)
}

func newServerChecker(client *redis.Client, dial dialer) checker {
	options := client.Options()
	return newPoolChecker(client, dial, ping, func(err error) error {
		return describe("redis at "+options.Addr, err, options.Password)
	})
}

// poolChecker checks the pool of one server.
type poolChecker struct {
	*poolcheck.Checker
	client     *redis.Client
	lastFailed atomic.Bool
}

func newPoolChecker(client *redis.Client, dial dialer, ask question, describe func(error) error) *poolChecker {
	return &poolChecker{client: client, Checker: poolcheck.New(poolcheck.Pool{
		Stats:  func() poolcheck.Stats { return statsOf(client) },
		Borrow: func(ctx context.Context) (poolcheck.Conn, error) { return borrow(ctx, client, ask) },
		Dial: func(ctx context.Context) (poolcheck.Conn, error) {
			return dialProbe(ctx, client.Options(), dial, ask)
		},
		Sweep:        func(ctx context.Context) { sweep(ctx, client) },
		Refused:      isRefusedLogin,
		Describe:     describe,
		LimitSetting: "PoolSize",
		Release:      "close every redis.Conn",
	})}
}

func (p *poolChecker) Check(ctx context.Context) error {
	err := p.Checker.Check(ctx)
	failed := err != nil && !watch.IsWarning(err)
	if p.lastFailed.Swap(failed) && !failed && p.client.PoolStats().TotalConns == 0 {
		p.awaitDialing(ctx)
	}
	return err
}

// awaitDialing waits for the pool to dial again after an outage. Until its own retry, once a second,
// it answers with its last dial error, and that would fail the trial call of an open circuit.
func (p *poolChecker) awaitDialing(ctx context.Context) {
	const retryEvery, pollEvery = time.Second, 50 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, min(retryEvery+2*pollEvery, driverkit.Remaining(ctx)*3/4))
	defer cancel()
	_ = bounded.Call(ctx, 0, func(ctx context.Context) error { // The check has its answer already.
		for err := ping(ctx, p.client); ctx.Err() == nil && (isFailedDial(err) || isLookupFailure(err)); err = ping(ctx, p.client) {
			time.Sleep(pollEvery)
		}
		return nil
	}, nil)
}

func statsOf(client *redis.Client) poolcheck.Stats {
	stats, options := client.PoolStats(), client.Options()
	return poolcheck.Stats{
		Max: options.PoolSize, Idle: int(stats.IdleConns), InUse: max(int(stats.TotalConns)-int(stats.IdleConns), 0),
		ExpiresIdle: options.ConnMaxIdleTime > 0,
		Uses:        int64(stats.Hits) + int64(stats.Misses),
		Waits:       int64(stats.WaitCount), WaitTime: time.Duration(stats.WaitDurationNs), GaveUp: int64(stats.Timeouts),
	}
}

// borrowed is one of the pool's connections. A retry of go-redis's cannot move on to another.
type borrowed struct {
	conn *redis.Conn
	ask  question
}

func borrow(ctx context.Context, client *redis.Client, ask question) (poolcheck.Conn, error) {
	// go-redis takes a connection only for a command, so that is how to wait for one.
	stats := statsOf(client)
	b := borrowed{conn: within(ctx, client).Conn(), ask: ask}
	if stats.InUse >= stats.Max {
		if err := ping(ctx, b.conn); err != nil {
			b.Close()
			return nil, err
		}
	}
	return b, nil
}

func (b borrowed) Ask(ctx context.Context) error { return b.ask(ctx, b.conn) }
func (b borrowed) Close()                        { b.conn.Close() }

// within returns a view of client whose reads end by ctx's deadline, which go-redis ignores by
// default, and no later than the service's own would.
func within(ctx context.Context, client *redis.Client) *redis.Client {
	limit := driverkit.Remaining(ctx)
	if own := client.Options().ReadTimeout; own > 0 && own <= limit {
		return client
	}
	return client.WithTimeout(limit)
}

// sweep pings the idle connections side by side. go-redis discards those that fail, each of which
// would have cost the service a call. Connections in use are left alone.
func sweep(ctx context.Context, client *redis.Client) {
	stats := client.PoolStats() // Some versions of go-redis panic if a view is asked.
	client = within(ctx, client)
	var pings sync.WaitGroup
	for range stats.IdleConns {
		conn := client.Conn()
		defer conn.Close() // It is held to the end, so that no two pings share a connection.
		pings.Go(func() { conn.Ping(ctx) })
	}
	for range idlePipelineConns(stats) {
		pings.Go(func() {
			pipeline := client.Pipeline()
			pipeline.Ping(ctx)
			_, _ = pipeline.Exec(ctx) // A failure is the point.
		})
	}
	pings.Wait()
}

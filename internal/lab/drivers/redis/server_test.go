//go:build long

package redis_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestCheckClearsEveryHalfOpenConnection(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	driver := redisAt(proxy.Addr())
	client := conformance.Open(t, driver)
	holdFive := func() {
		for range 5 {
			conn := client.Conn()
			defer conn.Close()
			conformance.Must(t, conn.Ping(conformance.Within(t, conformance.Patience)).Err())
		}
		pipeline := client.Pipeline()
		pipeline.Ping(t.Context())
		_, err := pipeline.Exec(conformance.Within(t, conformance.Patience))
		conformance.Must(t, err)
	}
	holdFive()
	proxy.FailOver()
	conformance.Must(t, driver.Check(conformance.Within(t, 12*time.Second), client))
	holdFive()
}

func TestRestartCostsNoCall(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	client := conformance.Open(t, redisAt(store.Addr()))
	conformance.Must(t, setKey(conformance.Within(t, conformance.Patience), client))
	store.Stop()
	store.Start()
	conformance.Must(t, setKey(conformance.Within(t, conformance.Patience), client))
}

func TestNeverRepeatsAWrite(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	proxy := conformance.Proxy(t, store.Addr())
	client := conformance.Open(t, redisAt(proxy.Addr()))
	ctx := conformance.Within(t, conformance.Patience)
	proxy.CutNextReply() // This is the login's, so the write has not been sent, and is retried.
	conformance.Must(t, client.Incr(ctx, "orders").Err())
	proxy.CutNextReply()
	conformance.WantError(t, client.Incr(ctx, "orders").Err())
	wantValue(t, client, "orders", "2")
	proxy.CutNextReply()
	wantValue(t, client, "orders", "2")

	for i, pipeline := range []redis.Pipeliner{client.Pipeline(), client.TxPipeline()} {
		exec := func(cut bool, queue func()) error {
			if queue(); cut {
				proxy.CutNextReply()
			}
			_, err := pipeline.Exec(ctx)
			return err
		}
		get := func() { pipeline.Get(ctx, "orders") }
		conformance.Must(t, exec(false, get))
		conformance.WantError(t, exec(true, func() { get(); pipeline.Incr(ctx, "orders") }))
		wantValue(t, client, "orders", strconv.Itoa(3+i))
	}
	proxy.CutNextReply()
	cmds, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		return errors.Join(p.Get(ctx, "orders").Err(), p.TTL(ctx, "orders").Err())
	})
	conformance.Must(t, errors.Join(err, cmds[0].Err(), cmds[1].Err()))
}

func TestChecksCostThePoolNothing(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	driver := redisdep.Driver(servers.URL("redis", proxy.Addr()), func(o *redis.Options) { o.ConnMaxIdleTime = 2 * time.Second })
	client := conformance.Open(t, driver)
	connection := func() int64 {
		id, err := client.ClientID(conformance.Within(t, conformance.Patience)).Result()
		conformance.Must(t, err)
		return id
	}
	first := connection()
	proxy.Freeze()
	conformance.WantError(t, driver.Check(conformance.Within(t, 200*time.Millisecond), client))
	proxy.Restore()
	conformance.Eventually(t, "the connection to come back", func() bool { return client.PoolStats().IdleConns == 1 })
	if connection() != first {
		t.Error("a check that timed out destroyed a good connection")
	}
	for range 15 {
		conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), client))
		time.Sleep(200 * time.Millisecond)
	}
	if connection() == first {
		t.Error("the checks kept a connection from expiring")
	}
}

func TestAHandleStopsWaitingAtItsCallersDeadline(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	handle, _ := conformance.Watch(t, redisdep.Driver(servers.URL("redis", proxy.Addr())+"?read_timeout=1h\r\n"))
	awaitWrites(t, handle)
	proxy.Freeze()
	defer proxy.Restore()
	returned := make(chan error, 1)
	go func() { returned <- handle.Do(conformance.Within(t, conformance.Attempt), setKey) }()
	conformance.Eventually(t, "the call to give up", func() bool { return len(returned) == 1 })
	conformance.WantError(t, <-returned)
}

func TestASubscribersDialKeepsItsTimeout(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	proxy.Freeze() // TCP connects, and the TLS handshake waits
	driver := redisdep.Driver(servers.URL("rediss", proxy.Addr()) + "?dial_timeout=100ms")
	client, err := driver.New()
	conformance.Must(t, err)
	defer func() { conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), client)) }()
	subscription := client.Subscribe(t.Context())
	returned := make(chan error, 1)
	go func() {
		defer subscription.Close()
		returned <- subscription.Subscribe(t.Context(), "news")
	}()
	conformance.Eventually(t, "the dial to give up", func() bool { return len(returned) == 1 })
	conformance.WantError(t, <-returned)
}

// With go-redis's own defaults, a client ignores its context's deadline.
func TestAProvidedClientWithNoOptionsSurvivesFaults(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	handle, _ := conformance.Watch(t, redisdep.Provided(), graphOf(func() *redis.Client {
		return plainAt(proxy.Addr())
	}))
	surviveFaults(t, proxy, handle)
}

func TestAUserWhoMayNotPingIsUp(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	store.Do("acl", "setuser", servers.User, "-ping")
	client := conformance.Open(t, redisAt(store.Addr()))
	conformance.WantError(t, client.Ping(t.Context()).Err(), "NOPERM")
}

func TestAUserWhoMayRunNoCallHasAWarning(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	store.Do("acl", "setuser", servers.User, "-set")
	conformance.WantDenials(t, redisAt(store.Addr()), func(ctx context.Context, client *redis.Client) error {
		return client.Set(ctx, "key", 1, 0).Err()
	}, "NOPERM", func() { store.Do("acl", "setuser", servers.User, "+set") })
}

func TestChecksAClientThatWasBuiltElsewhere(t *testing.T) {
	t.Parallel()
	addr := servers.Redis(t).Addr()
	driver := redisAt(addr)
	driver.New = func() (*redis.Client, error) {
		return plainAt(addr), nil
	}
	conformance.Must(t, setKey(t.Context(), conformance.Open(t, driver)))
}

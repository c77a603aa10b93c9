package redis_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/long"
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
	conformance.Must(t, driver.Check(conformance.Within(t, 3*time.Second), client))
	holdFive()
}

func TestRestartCostsNoCall(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	client := conformance.Open(t, redisAt(store.Addr()))
	store.Stop()
	store.Start()
	conformance.Must(t, setKey(conformance.Within(t, conformance.Patience), client))
}

func TestRecoverFreesABlockedSubscriber(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	driver := redisAt(proxy.Addr())
	client := conformance.Open(t, driver)
	subscription := client.Subscribe(t.Context(), "news")
	defer subscription.Close()
	_, err := subscription.Receive(conformance.Within(t, conformance.Patience))
	conformance.Must(t, err)
	freed := make(chan error, 1)
	go func() {
		_, err := subscription.ReceiveMessage(context.Background())
		freed <- err
	}()

	proxy.Freeze()
	if err := driver.Check(conformance.Within(t, conformance.Attempt), client); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("frozen check: %v", err)
	}
	proxy.FailOver()
	proxy.Restore()
	conformance.Must(t, driver.Recover(conformance.Within(t, conformance.Attempt), client))
	conformance.Eventually(t, "the subscriber to return", func() bool { return len(freed) == 1 })
}

func TestNeverRepeatsAWrite(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	proxy := conformance.Proxy(t, store.Addr())
	client := conformance.Open(t, redisAt(proxy.Addr()))
	proxy.CutNextReply()
	conformance.WantError(t, client.Incr(conformance.Within(t, conformance.Patience), "orders").Err())
	wantValue(t, client, "orders", "1")
}

func TestCallsKeepTheirDeadline(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	client := conformance.Open(t, redisdep.Driver(servers.URL("redis", proxy.Addr())+"?read_timeout=1h\r\n"))
	proxy.Freeze()
	returned := make(chan error, 1)
	go func() { returned <- setKey(conformance.Within(t, conformance.Attempt), client) }()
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

func TestRecoverLeavesSlowWorkAlone(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	driver := redisdep.Driver(servers.URL("redis", store.Addr()), func(o *redis.Options) { o.PoolSize = poolSize })
	client := conformance.Open(t, driver)
	finish := saturate(t, client, []*servers.RedisServer{store})
	conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), client))
	conformance.Must(t, driver.Recover(conformance.Within(t, conformance.Patience), client))
	conformance.Must(t, finish())
}

// With go-redis's own defaults, a client ignores its context's deadline.
func TestAProvidedClientWithNoOptionsSurvivesFaults(t *testing.T) {
	long.Test(t)
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	handle, _ := conformance.Watch(t, redisdep.Provided(), graphOf(func() *redis.Client {
		return redis.NewClient(&redis.Options{Addr: proxy.Addr(), Username: servers.User, Password: servers.Password})
	}))
	surviveFaults(t, proxy, handle)
}

func TestRepliesOfASickServerAreNotBenign(t *testing.T) {
	t.Parallel()
	master := servers.Redis(t)
	for reply, settings := range map[string][]string{
		"OOM":        {"maxmemory 1"},
		"READONLY":   {"replicaof 127.0.0.1 " + master.Port()},
		"NOREPLICAS": {"min-replicas-to-write 1"},
	} {
		driver := redisAt(servers.Redis(t, settings...).Addr())
		err := setKey(conformance.Within(t, conformance.Patience), conformance.Open(t, driver))
		conformance.WantError(t, err, reply)
		if driver.Benign(err) {
			t.Errorf("%v is benign", err)
		}
	}
}

func TestAUserWhoMayNotPingIsUp(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	store.Do("acl", "setuser", servers.User, "-ping")
	client := conformance.Open(t, redisAt(store.Addr()))
	conformance.WantError(t, client.Ping(t.Context()).Err(), "NOPERM")
}

func TestAServerAtItsLimitIsUpForAServiceThatHasConnections(t *testing.T) {
	t.Parallel()
	store := servers.Redis(t)
	driver := redisdep.Driver(servers.URL("redis", store.Addr()), func(o *redis.Options) { o.PoolSize = poolSize })
	client, admin := conformance.Open(t, driver), conformance.Open(t, redisAt(store.Addr()))
	finish := saturate(t, client, []*servers.RedisServer{store})
	limit := func(clients string) {
		conformance.Must(t, admin.ConfigSet(conformance.Within(t, conformance.Patience), "maxclients", clients).Err())
	}
	limit("1")
	conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), client))

	latecomer, err := driver.New()
	conformance.Must(t, err)
	conformance.WantError(t, driver.Check(conformance.Within(t, conformance.Patience), latecomer), "max number of clients", store.Addr())
	conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), latecomer))
	limit("100")
	conformance.Must(t, finish())
}

func TestChecksAClientThatWasBuiltElsewhere(t *testing.T) {
	t.Parallel()
	addr := servers.Redis(t).Addr()
	driver := redisAt(addr)
	driver.New = func() (*redis.Client, error) {
		return redis.NewClient(&redis.Options{Addr: addr, Username: servers.User, Password: servers.Password}), nil
	}
	conformance.Must(t, setKey(t.Context(), conformance.Open(t, driver)))
}

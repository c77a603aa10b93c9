//go:build long

package redis_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const quickToFail = "cluster-node-timeout 1500"

func (r routes) cluster() deps.Driver[*redis.ClusterClient] {
	return redisdep.ClusterDriver(servers.URL("redis", r.servers[0].Addr())+"?addr="+r.servers[1].Addr(),
		func(o *redis.ClusterOptions) { o.Dialer, o.PoolSize = r.dial, poolSize })
}

func TestClusterDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Setup[*redis.ClusterClient] {
		nodes := route(t, servers.RedisCluster(t)...)
		r := newSetup[*redis.ClusterClient](t, nodes.proxies, nodes.servers...)
		r.Source = nodes.cluster()
		r.Misconfigured = map[string]conformance.Misconfiguration[*redis.ClusterClient]{
			"empty":          {Driver: redisdep.ClusterDriver(""), Says: "empty"},
			"wrong password": {Driver: redisdep.ClusterDriver("redis://app:hunter2@" + nodes.servers[0].Addr()), Says: "check the credentials"},
			"not a cluster":  {Driver: redisdep.ClusterDriver(servers.URL("redis", servers.Redis(t).Addr())), Says: "not a cluster"},
		}
		return r
	})
}

func TestProvidedCluster(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Setup[*redis.ClusterClient] {
		nodes := route(t, servers.RedisCluster(t)...)
		r := newSetup[*redis.ClusterClient](t, nodes.proxies, nodes.servers...)
		r.Source = redisdep.ProvidedCluster()
		provide(&r, func(password string) *redis.ClusterClient {
			return redis.NewClusterClient(&redis.ClusterOptions{
				Addrs: []string{nodes.servers[0].Addr()}, Username: servers.User, Password: password,
				Dialer: nodes.dial, PoolSize: poolSize,
			})
		})
		return r
	})
}

func TestClusterThatRefusesEveryKeyWithoutOneMasterIsDown(t *testing.T) {
	t.Parallel()
	nodes := servers.RedisCluster(t, quickToFail)
	handle, _ := conformance.Watch(t, redisdep.ClusterDriver(servers.URL("redis", nodes[0].Addr())))
	awaitWrites(t, handle)
	nodes[0].Stop()
	conformance.WantError(t, conformance.Await(t, handle, deps.Down).Err, "not serving")
	nodes[0].Start()
	awaitWrites(t, handle)
}

func TestClusterThatServesTheOtherKeysWithoutOneMasterIsUp(t *testing.T) {
	t.Parallel()
	nodes := route(t, servers.RedisCluster(t, "cluster-node-timeout 4000", "cluster-require-full-coverage no")...)
	handle, _ := conformance.Watch(t, nodes.cluster())
	awaitWrites(t, handle)
	before := handle.Status()
	set := func(key string) error {
		return handle.Do(conformance.Within(t, conformance.Patience), func(ctx context.Context, client *redis.ClusterClient) error {
			return client.Set(ctx, key, "value", 0).Err()
		})
	}

	nodes.proxies[0].Freeze()
	wantSteady(t, handle, before)
	nodes.servers[0].Stop()
	nodes.proxies[0].Refuse()
	nodes.servers[1].Await("master,fail ", "cluster", "nodes")
	wantSteady(t, handle, before)
	conformance.Must(t, set(keys[1]))
	conformance.WantError(t, set(keys[0]))
}

func TestOneMasterOpensNoCircuit(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(routes){
		"refused": func(nodes routes) { nodes.proxies[0].Refuse() },
		"frozen":  func(nodes routes) { nodes.proxies[0].Freeze() },
		// Checks pass, as they do in a manual failover.
		"writes paused": func(nodes routes) { nodes.servers[0].Do("client", "pause", 600_000, "write") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := route(t, servers.RedisCluster(t)...)
			plain := redis.NewClusterClient(&redis.ClusterOptions{
				Addrs: []string{nodes.servers[1].Addr()}, Username: servers.User, Password: servers.Password,
				Dialer: nodes.dial, ContextTimeoutEnabled: true,
			})
			defer plain.Close()
			conformance.Must(t, setKey(t.Context(), plain))
			g := guard(t, nodes.cluster(), fx.Options())
			conformance.Eventually(t, "writes to succeed", func() bool { return setKey(t.Context(), g.Client) == nil })
			fault(nodes)

			for _, set := range []func(context.Context, string) error{
				func(ctx context.Context, key string) error { return plain.Set(ctx, key, "value", 0).Err() },
				func(ctx context.Context, key string) error { return g.Client.Set(ctx, key, "value", 0).Err() },
				func(ctx context.Context, key string) error {
					return g.Handle.Do(ctx, func(ctx context.Context, client *redis.ClusterClient) error {
						return client.Set(ctx, key, "value", 0).Err()
					})
				},
			} {
				for range 8 { // That is more in a row than a default circuit takes.
					conformance.WantError(t, set(conformance.Within(t, 200*time.Millisecond), keys[0]))
				}
				conformance.Must(t, set(conformance.Within(t, conformance.Patience), keys[1]))
			}
			conformance.Eventually(t, "a Warning", func() bool {
				_ = setKey(conformance.Within(t, 200*time.Millisecond), g.Client) // It fails on the first master.
				return g.Handle.Status().Warning != nil
			})
		})
	}
}

func TestAllMastersOpenTheCircuitAndOneClosesIt(t *testing.T) {
	t.Parallel()
	nodes := route(t, servers.RedisCluster(t)...)
	g := guard(t, nodes.cluster(), fx.Options(), deps.DownAfter(1000))
	conformance.Eventually(t, "writes to succeed", func() bool { return setKey(t.Context(), g.Client) == nil })
	awaitCircuit := func(want breaker.State) {
		t.Helper()
		conformance.Eventually(t, "the circuit to be "+want.String(), func() bool {
			conformance.WantError(t, g.Client.Get(conformance.Within(t, 200*time.Millisecond), keys[0]).Err())
			return g.Handle.Status().Breaker == want
		})
	}
	for _, proxy := range nodes.proxies {
		proxy.Refuse()
	}
	awaitCircuit(breaker.Open)
	nodes.proxies[1].Restore()
	awaitCircuit(breaker.Closed)
}

func TestClusterChecksFindAPromotedReplica(t *testing.T) {
	t.Parallel()
	nodes := servers.RedisCluster(t, quickToFail)
	replica := servers.RedisClusterReplica(t, nodes, quickToFail)
	driver := redisdep.ClusterDriver(servers.URL("redis", nodes[0].Addr()))
	client := conformance.Open(t, driver)
	nodes[0].Stop()
	conformance.Eventually(t, "checks alone to find the new master", func() bool {
		err := driver.Check(conformance.Within(t, conformance.Attempt), client)
		master, _ := client.MasterForKey(conformance.Within(t, conformance.Attempt), keys[0])
		return err == nil && master != nil && master.Options().Addr == replica.Addr()
	})
	conformance.Eventually(t, "writes to succeed", func() bool { return setKey(t.Context(), client) == nil })
}

func TestClusterNeverRepeatsAWrite(t *testing.T) {
	t.Parallel()
	nodes := route(t, servers.RedisCluster(t)...)
	client := conformance.Open(t, nodes.cluster())
	ctx := conformance.Within(t, conformance.Patience)
	batch := func(pipeline redis.Pipeliner, key string) error {
		incr := pipeline.Incr(ctx, key)
		if _, err := pipeline.Exec(ctx); err == nil {
			return nil
		}
		return incr.Err()
	}
	for name, incr := range map[string]func(key string) error{
		"command":     func(key string) error { return client.Incr(ctx, key).Err() },
		"pipeline":    func(key string) error { return batch(client.Pipeline(), key) },
		"transaction": func(key string) error { return batch(client.TxPipeline(), key) },
	} {
		key := name + "{" + keys[0] + "}"
		conformance.Must(t, incr(key)) // so that the next reply is not a handshake's
		nodes.proxies[0].CutNextReply()
		if incr(key) == nil {
			t.Errorf("a %s whose reply was lost succeeded", name)
		}
		wantValue(t, client, key, "2")
	}
}

func TestRedirectionsAreNotBenignToAPlainClient(t *testing.T) {
	t.Parallel()
	driver := redisAt(servers.RedisCluster(t)[0].Addr())
	err := setKey(t.Context(), conformance.Open(t, driver))
	conformance.WantError(t, err, "MOVED")
	if driver.Benign(err) {
		t.Errorf("%v is benign", err)
	}
}

//go:build long

package redis_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func sentinelURL(sentinel *servers.RedisServer, name, password string) string {
	return fmt.Sprintf("%s?master_name=%s&username=%s&password=%s", servers.URL("redis", sentinel.Addr()), name, servers.User, password)
}

func (r routes) sentinel(seed *servers.RedisServer, opts ...func(*redis.FailoverOptions)) deps.Driver[*redis.Client] {
	return redisdep.SentinelDriver(sentinelURL(seed, servers.RedisMasterName, servers.Password),
		append(opts, func(o *redis.FailoverOptions) { o.Dialer, o.PoolSize = r.dial, poolSize })...)
}

func watchedMaster(t *testing.T) (master, sentinel *servers.RedisServer, through routes) {
	master = servers.Redis(t)
	sentinel = servers.RedisSentinel(t, master, 1)
	return master, sentinel, route(t, master, sentinel)
}

func TestSentinelDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		master, sentinel, through := watchedMaster(t)
		r := newSetup[*redis.Client](t, through.proxies, master)
		r.Source = through.sentinel(sentinel)
		const name = servers.RedisMasterName
		r.Misconfigured = map[string]faulty{
			"empty":          {Driver: redisdep.SentinelDriver(""), Says: "empty"},
			"unknown master": {Driver: redisdep.SentinelDriver(sentinelURL(sentinel, "other", servers.Password)), Says: "check master_name"},
			"wrong password": {Driver: redisdep.SentinelDriver(sentinelURL(sentinel, name, "hunter2")), Says: "check the credentials"},
			"wrong database": {Driver: redisdep.SentinelDriver(sentinelURL(sentinel, name, servers.Password) + "&db=99"), Says: "database number"},
			"not a sentinel": {Driver: redisdep.SentinelDriver(sentinelURL(master, name, servers.Password)), Says: "must be a sentinel's"},
			"wrong sentinel password": {
				Driver: redisdep.SentinelDriver("redis://app:hunter2@" + sentinel.Addr() + "?master_name=" + name), Says: "sentinels' credentials",
			},
		}
		return r
	})
}

func TestProvidedSentinel(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		master, sentinel, through := watchedMaster(t)
		r := newSetup[*redis.Client](t, through.proxies, master)
		r.Source, r.ServerName = redisdep.Provided(), "redis behind sentinels"
		provide(&r, func(password string) *redis.Client {
			return redis.NewFailoverClient(&redis.FailoverOptions{
				MasterName: servers.RedisMasterName, SentinelAddrs: []string{sentinel.Addr()},
				SentinelUsername: servers.User, SentinelPassword: servers.Password, Username: servers.User, Password: password,
				Dialer: through.dial, PoolSize: poolSize,
			})
		})
		return r
	})
}

// The client hears no announcement when it loses its sentinel with the master, as when they share a host.
func TestSentinelsPromoteAReplica(t *testing.T) {
	t.Parallel()
	for name, silenced := range map[string]bool{"announced": false, "with the client's sentinel silent": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			master := servers.Redis(t)
			replica := servers.Redis(t, "replicaof 127.0.0.1 "+master.Port())
			replica.Await("master_link_status:up", "info", "replication")
			var sentinels []*servers.RedisServer
			for range 3 {
				sentinels = append(sentinels, servers.RedisSentinel(t, master, 2))
			}
			for _, sentinel := range sentinels {
				sentinel.Await("slaves=1,sentinels=3", "info", "sentinel")
			}
			through := route(t, slices.Concat([]*servers.RedisServer{master}, sentinels, []*servers.RedisServer{replica})...)
			// The fault comes at the worst moment: a check has logged in, and its question then hangs.
			var due, struck atomic.Bool
			handle, _ := conformance.Watch(t, through.sentinel(sentinels[0], func(o *redis.FailoverOptions) {
				o.OnConnect = func(context.Context, *redis.Conn) error {
					if due.Swap(false) {
						through.proxies[0].Freeze()
						if silenced {
							through.proxies[1].Freeze()
						}
						struck.Store(true)
					}
					return nil
				}
			}))
			awaitWrites(t, handle)
			due.Store(true)
			conformance.Eventually(t, "a login", struck.Load)
			conformance.Await(t, handle, deps.Down)

			began := time.Now()
			master.Do("client", "pause", 600_000) // As on a lost host, no socket closes.
			replica.Await("role:master", "info", "replication")
			promoted := time.Now()
			if silenced { // Checks alone must do it, since the dial of a call gets past a silent sentinel only by chance.
				conformance.Await(t, handle, deps.Up)
			}
			awaitWrites(t, handle)
			t.Logf("promoted after %v, and writes succeed %v later", promoted.Sub(began), time.Since(promoted))
			conformance.Must(t, handle.Do(t.Context(), func(ctx context.Context, client *redis.Client) error {
				return client.Set(ctx, "after", "failover", 0).Err()
			}))
			replica.Await("failover", "get", "after")
		})
	}
}

func TestAMasterWithoutItsSentinelsIsUp(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*faultproxy.Proxy){
		"refused": (*faultproxy.Proxy).Refuse, "frozen": (*faultproxy.Proxy).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, sentinel, through := watchedMaster(t)
			handle, _ := conformance.Watch(t, through.sentinel(sentinel))
			awaitWrites(t, handle)
			before := handle.Status()
			outage(through.proxies[1])
			wantSteady(t, handle, before)
			awaitWrites(t, handle)
		})
	}
}

func TestAnUnknownMasterIsNoMissingKey(t *testing.T) {
	t.Parallel()
	_, sentinel, _ := watchedMaster(t)
	options := func() *redis.FailoverOptions {
		return &redis.FailoverOptions{
			MasterName: "other", SentinelAddrs: []string{sentinel.Addr()},
			SentinelUsername: servers.User, SentinelPassword: servers.Password,
		}
	}
	ctx := t.Context() // go-redis bounds each call by itself.
	plain := redis.NewFailoverClient(options())
	defer plain.Close()
	if err := plain.Get(ctx, "stock").Err(); !errors.Is(err, redis.Nil) {
		t.Errorf("go-redis's error no longer matches redis.Nil, so it needs no mending: %v", err)
	}

	driver := redisdep.SentinelDriver(sentinelURL(sentinel, "other", servers.Password))
	built, err := driver.New()
	conformance.Must(t, err)
	defer func() { conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), built)) }()
	provided, cluster := redis.NewFailoverClient(options()), redis.NewFailoverClusterClient(options())
	one, _ := conformance.Watch(t, redisdep.Provided(), graphOf(func() *redis.Client { return provided }))
	all, _ := conformance.Watch(t, redisdep.ProvidedCluster(), graphOf(func() *redis.ClusterClient { return cluster }))
	conformance.Await(t, one, deps.Down)
	conformance.Await(t, all, deps.Down)

	for name, client := range map[string]redis.Cmdable{"built": built, "provided": provided, "provided cluster": cluster} {
		errs := map[string]error{"command": client.Get(ctx, "stock").Err()}
		for kind, pipeline := range map[string]redis.Pipeliner{"pipeline": client.Pipeline(), "transaction": client.TxPipeline()} {
			get := pipeline.Get(ctx, "stock")
			_, errs[kind] = pipeline.Exec(ctx)
			errs["command in a "+kind] = get.Err()
		}
		for kind, err := range errs {
			if errors.Is(err, redis.Nil) || !strings.Contains(fmt.Sprint(err), "does not know the master") || driver.Benign(err) {
				t.Errorf("%s, %s: got %v, want a fault that names the cause and is no redis.Nil", name, kind, err)
			}
		}
	}
}

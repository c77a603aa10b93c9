//go:build long

package redis_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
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

func (r routes) sentinel(seed *servers.RedisServer) deps.Driver[*redis.Client] {
	return redisdep.SentinelDriver(sentinelURL(seed, servers.RedisMasterName, servers.Password),
		func(o *redis.FailoverOptions) { o.Dialer, o.PoolSize = r.dial, poolSize })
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
	for name, silenced := range map[string]int{"announced": 0, "with the client's sentinel silent": 1} {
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
			handle, _ := conformance.Watch(t, through.sentinel(sentinels[0]))
			awaitWrites(t, handle)

			began := time.Now()
			for _, proxy := range through.proxies[:1+silenced] {
				proxy.Freeze()
			}
			master.Stop()
			replica.Await("role:master", "info", "replication")
			promoted := time.Now()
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
	driver := redisdep.SentinelDriver(sentinelURL(sentinel, "other", servers.Password))
	client, err := driver.New()
	conformance.Must(t, err)
	defer func() { conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), client)) }()
	if err := setKey(t.Context(), client); !strings.Contains(fmt.Sprint(err), "nil") || driver.Benign(err) {
		t.Errorf("got %v, want the sentinel's nil, and not benign", err)
	}
}

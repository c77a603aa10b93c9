//go:build long

// Package redis_test tests redisdep on real redis-server processes.
package redis_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) {
	logging.Disable()
	conformance.Main(m)
}

// poolSize is small, so that a test can fill the pool.
const poolSize = 2

// keys holds a key for each master of a servers.RedisCluster, in order.
var keys = []string{"b", "c", "a"}

func setKey[C redis.Cmdable](ctx context.Context, client C) error {
	for _, key := range keys {
		if err := client.Set(ctx, key, "value", 0).Err(); err != nil {
			return err
		}
	}
	return nil
}

func wantValue(t *testing.T, client redis.Cmdable, key, want string) {
	t.Helper()
	if got, err := client.Get(conformance.Within(t, conformance.Patience), key).Result(); got != want {
		t.Errorf("%s is %q (%v), want %q", key, got, err, want)
	}
}

func awaitWrites[C redis.Cmdable](t *testing.T, handle *deps.Handle[C]) {
	t.Helper()
	conformance.Eventually(t, "writes to succeed", func() bool {
		return handle.Do(conformance.Within(t, conformance.Attempt), setKey) == nil
	})
}

// surviveFaults takes a dependency through a refusal, a freeze and a silent failover.
func surviveFaults(t *testing.T, proxy *faultproxy.Proxy, handle *deps.Handle[*redis.Client]) {
	t.Helper()
	awaitWrites(t, handle)
	for _, outage := range []func(){proxy.Refuse, proxy.Freeze} {
		outage()
		status := conformance.Await(t, handle, deps.Down)
		conformance.WantError(t, status.Err, proxy.Addr())
		if status.Misconfigured {
			t.Errorf("an outage reads as Misconfigured: %v", status.Err)
		}
		proxy.Restore()
		awaitWrites(t, handle)
	}
	proxy.FailOver()
	awaitWrites(t, handle)
}

// wantSteady requires a dependency to stay Up, with no change, through more checks than would
// make it Down.
func wantSteady[C any](t *testing.T, handle *deps.Handle[C], before deps.Status) {
	t.Helper()
	for range 5 {
		last := handle.Status().LastCheck
		conformance.Eventually(t, "a check", func() bool { return handle.Status().LastCheck.After(last) })
	}
	if now := handle.Status(); now.State != deps.Up || !now.Since.Equal(before.Since) {
		t.Errorf("the dependency did not stay Up: %v, %v", now.State, now.Err)
	}
}

// routes puts a proxy before each server. Clusters and sentinels hand out the servers' own
// addresses, so it is the client's dialer that leads through the proxies.
type routes struct {
	servers []*servers.RedisServer
	proxies []*faultproxy.Proxy
}

func route(t *testing.T, nodes ...*servers.RedisServer) routes {
	r := routes{servers: nodes}
	for _, node := range nodes {
		r.proxies = append(r.proxies, conformance.Proxy(t, node.Addr()))
	}
	return r
}

func (r routes) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	for i, node := range r.servers {
		if node.Addr() == addr {
			return new(net.Dialer).DialContext(ctx, network, r.proxies[i].Addr())
		}
	}
	return nil, fmt.Errorf("%s is not one of the test's servers", addr)
}

// newSetup returns what the kinds of client have in common. masters hold the data.
func newSetup[C redis.Cmdable](t *testing.T, proxies []*faultproxy.Proxy, masters ...*servers.RedisServer) conformance.Setup[C] {
	return conformance.Setup[C]{
		Proxies: proxies,
		Call:    setKey[C],
		Restart: func(meanwhile func()) {
			for _, master := range masters {
				master.Stop()
			}
			meanwhile()
			for _, master := range masters {
				master.Start()
			}
		},
		Saturate: func(client C) func() error { return saturate(t, client, masters) },
		Benign: map[string]func(context.Context, C) error{
			"missing key": func(ctx context.Context, client C) error { return client.Get(ctx, "missing").Err() },
			"wrong type":  func(ctx context.Context, client C) error { return client.LPop(ctx, keys[0]).Err() },
		},
	}
}

// saturate blocks every connection to every master on an empty list.
func saturate(t *testing.T, client redis.Cmdable, masters []*servers.RedisServer) (finish func() error) {
	list := func(master int) string { return "jobs{" + keys[master] + "}" }
	popped := make(chan error, poolSize*len(masters))
	for i, master := range masters {
		for range poolSize {
			go func() { popped <- client.BLPop(context.Background(), 5*time.Minute, list(i)).Err() }()
		}
		master.Await(fmt.Sprint("blocked_clients:", poolSize), "info", "clients")
	}
	return func() (err error) {
		t.Helper()
		for i, master := range masters {
			for range poolSize {
				master.Do("rpush", list(i), "job")
			}
		}
		for range cap(popped) {
			err = errors.Join(err, <-popped)
		}
		return err
	}
}

// graphOf builds and closes a client, as a service's own constructor would.
func graphOf[C io.Closer](build func() C) fx.Option {
	return fx.Provide(func(lc fx.Lifecycle) C {
		client := build()
		lc.Append(fx.StopHook(client.Close))
		return client
	})
}

// provide has the graph build the setup's client, and one with a wrong password.
func provide[C io.Closer](r *conformance.Setup[C], build func(password string) C) {
	r.Graph = graphOf(func() C { return build(servers.Password) })
	r.Misconfigured = map[string]conformance.Misconfiguration[C]{
		"wrong password": {Graph: graphOf(func() C { return build("hunter2") }), Says: "check the credentials"},
	}
}

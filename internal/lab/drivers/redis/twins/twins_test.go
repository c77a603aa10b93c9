//go:build long

// Package twins_test runs redisdep's twin tests. They have a process of their own, since their
// hundreds of clients leave the race detector too slow for tests with quick checks.
package twins_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	scenario = conformance.Scenario[*redis.Client]
	twins    = conformance.Twins[*redis.Client]
	traffic  = conformance.Traffic[*redis.Client]
)

func TestMain(m *testing.M) {
	logging.Disable()
	conformance.Main(m)
}

func write[C redis.Cmdable](ctx context.Context, client C, r conformance.Request) error {
	return client.Set(ctx, r.ID, r.Payload, 0).Err()
}

func read[C redis.Cmdable](ctx context.Context, client C, r conformance.Request) error {
	return client.Exists(ctx, r.ID).Err()
}

// library returns what the kinds of client have in common. If only has names, it runs no other scenario.
func library[C redis.UniversalClient](only ...string) conformance.Library[C] {
	return conformance.Library[C]{
		Close:  func(_ context.Context, client C) error { return client.Close() },
		Guards: true, GuardsProvided: true,
		Call: write[C], Every: 800 * time.Millisecond,
		Slow: func(ctx context.Context, client C, r conformance.Request) error {
			return client.BLPop(ctx, 3*time.Second, r.ID+":jobs").Err()
		},
		Benign: map[string]func(context.Context, C, conformance.Request) error{
			"wrong type": func(ctx context.Context, client C, r conformance.Request) error { return client.LPop(ctx, r.ID).Err() },
			"an error in a transaction": func(ctx context.Context, client C, r conformance.Request) error {
				return client.Watch(ctx, func(*redis.Tx) error { return errors.New("sold out") }, r.ID)
			},
		},
		Adjust: func(s *conformance.Scenario[C]) {
			if len(only) > 0 && !slices.Contains(only, s.Name) {
				s.Skip = "it runs on one server, with the same hook and check"
			}
			// The plain client keeps a write whose reply takes that long by running it again.
			if script := s.Script; s.Name == "stall of 16s" {
				s.Script = func(tw *conformance.Twins[C]) {
					tw.Library.Call = read[C]
					script(tw)
				}
			}
		},
	}
}

func TestTwins(t *testing.T) {
	t.Parallel()
	one := library[*redis.Client]()
	one.Servers = []string{servers.Redis(t).Addr()}
	one.Plain = func(r *conformance.Route) (*redis.Client, error) {
		return redis.NewClient(&redis.Options{Addr: r.Addr(), Username: servers.User, Password: servers.Password}), nil
	}
	one.Driver = func(r *conformance.Route) deps.Driver[*redis.Client] {
		return redisdep.Driver(servers.URL("redis", r.Addr()))
	}
	one.Provided = func(*conformance.Route) deps.Source[*redis.Client] { return redisdep.Provided() }
	conformance.RunTwins(t, one,
		refusedWrites("out of memory", "OOM", "maxmemory"),
		refusedWrites("too few replicas", "NOREPLICAS", "min-replicas-to-write"),
		scenario{Name: "a demoted master behind a moved name", Long: true, StaysUp: true, StaysClosed: true, Script: demotedMaster},
		scenario{Name: "silent failover", Long: true, Tolerance: 2, Script: silentFailover},
		scenario{Name: "a write in a stall runs once", Long: true, Script: writeInAStall},
		scenario{Name: "every connection is blocked", Long: true, StaysUp: true, Script: blockedPool},
		scenario{Name: "every connection is leaked", Long: true, StaysUp: true, Script: leakedPool},
		scenario{Name: "the server is at its connection limit", Long: true, StaysUp: true, StaysClosed: true,
			Script: refusedLogins("max number of clients", "config", "set", "maxclients", 1)},
		scenario{Name: "a password rotated under a busy pool", Long: true, StaysUp: true, StaysClosed: true,
			Script: refusedLogins("check the credentials", rotatePassword...)},
		scenario{Name: "a password rotated under an idle pool", Long: true, StaysUp: true, StaysClosed: true, Script: rotatedWhileIdle},
	)
}

var rotatePassword = []any{"acl", "setuser", servers.User, "resetpass", ">rotated"}

// startOwn starts the twins on a server of their own.
func startOwn(tw *twins) *servers.RedisServer {
	server := servers.Redis(tw.T)
	tw.Library.Only = fewerForms
	tw.Start(server.Addr())
	return server
}

// refusedWrites sets a limit to 1, and later lifts it.
func refusedWrites(name, says, limit string) scenario {
	return scenario{Name: name, Long: true, StaysUp: true, StaysClosed: true, Script: func(tw *twins) {
		server := startOwn(tw)
		tw.Change(func() { server.Do("config", "set", limit, 1) })
		end := tw.Send(traffic{Every: 200 * time.Millisecond, Count: 20})
		tw.Send(traffic{Call: read[*redis.Client]})
		tw.WantWarning(says)
		tw.Wait(4 * time.Second)
		end()
		tw.Change(func() {
			tw.Finish()
			server.Do("config", "set", limit, 0)
		})
		tw.Send(traffic{})
		tw.WantHealthy()
	}}
}

func demotedMaster(tw *twins) {
	old, promoted := startOwn(tw), servers.Redis(tw.T)
	tw.Send(traffic{})
	tw.Send(traffic{Call: read[*redis.Client]})
	tw.Change(func() { old.Do("replicaof", "127.0.0.1", promoted.Port()) })
	tw.WantWarning("READONLY")
	tw.Inflict(func(p *faultproxy.Proxy) { p.MoveTo(promoted.Addr()) })
	tw.WantBackWithin(0)
	tw.WantHealthy()
	tw.Wait(time.Second)
}

func silentFailover(tw *twins) {
	tw.Library.Call = read[*redis.Client]
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).FailOver)
	tw.Send(traffic{})
	tw.WantBackWithin(5 * time.Second)
	tw.Wait(12 * time.Second)
	tw.WantHealthy()
}

// writeInAStall holds the one setting that differs from go-redis's.
func writeInAStall(tw *twins) {
	server := startOwn(tw)
	tw.Inflict((*faultproxy.Proxy).Freeze)
	tw.Send(traffic{Count: 1, Deadline: time.Minute, Uncompared: true, Call: func(ctx context.Context, client *redis.Client, r conformance.Request) error {
		return client.Incr(ctx, r.ID+":orders").Err()
	}})
	tw.Wait(7 * time.Second)
	tw.Restore()
	tw.Finish()
	server.Await("2", "get", tw.All[0].ID+":orders") // The plain client has run it twice.
	for _, twin := range tw.All[1:] {
		if runs := server.Do("incrby", twin.ID+":orders", 0); !twin.Form.Provided && runs != "1" {
			twin.Failf("the write ran %s times", runs)
		}
	}
}

func blockedPool(tw *twins) {
	startOwn(tw)
	tw.Change(func() {})
	tw.Send(traffic{Every: -1, Count: tw.All[0].Client.Options().PoolSize, Deadline: time.Minute,
		Call: func(ctx context.Context, client *redis.Client, r conformance.Request) error {
			if err := client.BLPop(ctx, 16*time.Second, r.ID+":jobs").Err(); !errors.Is(err, redis.Nil) {
				return err
			}
			return nil
		}})
	tw.WantWarning("raise PoolSize")
	tw.Finish()
}

func leakedPool(tw *twins) {
	startOwn(tw)
	tw.Change(func() {})
	tw.Send(traffic{Every: -1, Count: tw.All[0].Client.Options().PoolSize,
		Call: func(ctx context.Context, client *redis.Client, _ conformance.Request) error {
			return client.Conn().Ping(ctx).Err()
		}})
	tw.Finish()
	tw.Send(traffic{Deadline: time.Second})
	tw.WantWarning("close every redis.Conn")
}

// refusedLogins runs a command after which the server keeps its connections, and takes no new one.
func refusedLogins(says string, command ...any) func(*twins) {
	return func(tw *twins) {
		server := startOwn(tw)
		// A call that overlaps with a check needs a second connection, which the plain client would not.
		tw.Send(traffic{Every: -1, Count: 3, Uncompared: true, Call: func(ctx context.Context, client *redis.Client, r conformance.Request) error {
			return client.BLPop(ctx, time.Second, r.ID+":jobs").Err()
		}})
		tw.Finish()
		tw.Send(traffic{})
		tw.Change(func() { server.Do(command...) })
		tw.Wait(20 * time.Second) // While open connections answer, only some checks log in.
		tw.WantWarning(says)
	}
}

func rotatedWhileIdle(tw *twins) {
	server := startOwn(tw)
	tw.Change(func() { server.Do(rotatePassword...) })
	tw.Wait(20 * time.Second)
	tw.WantWarning("check the credentials")
	tw.Send(traffic{})
	tw.Wait(2 * time.Second)
}

// acrossServers are the scenarios that are run again on clients of several servers.
var acrossServers = []string{
	"round trips of 1s", "stall of 16s", "slow logins", "back within 2s", "errors of the callers",
}

// fewerForms selects a bare client, a handle and a guarded client.
func fewerForms(f conformance.Form) bool { return f.Provided == (f.Access == conformance.Handle) }

func TestTwinsOfACluster(t *testing.T) {
	t.Parallel()
	cluster := library[*redis.ClusterClient](append(acrossServers, "one master is out of reach")...)
	for _, node := range servers.RedisCluster(t) {
		cluster.Servers = append(cluster.Servers, node.Addr())
	}
	cluster.Only = fewerForms
	cluster.Plain = func(r *conformance.Route) (*redis.ClusterClient, error) {
		return redis.NewClusterClient(&redis.ClusterOptions{
			Addrs: []string{r.Servers[0]}, Username: servers.User, Password: servers.Password, Dialer: r.Dial,
		}), nil
	}
	cluster.Driver = func(r *conformance.Route) deps.Driver[*redis.ClusterClient] {
		return redisdep.ClusterDriver(servers.URL("redis", r.Servers[0]), func(o *redis.ClusterOptions) { o.Dialer = r.Dial })
	}
	cluster.Provided = func(*conformance.Route) deps.Source[*redis.ClusterClient] { return redisdep.ProvidedCluster() }
	conformance.RunTwins(t, cluster, conformance.Scenario[*redis.ClusterClient]{
		Name: "one master is out of reach", StaysUp: true, StaysClosed: true, Long: true,
		Script: func(tw *conformance.Twins[*redis.ClusterClient]) {
			keys := []string{"b", "c", "a"} // Each is on another master.
			tw.Library.Call = func(ctx context.Context, client *redis.ClusterClient, r conformance.Request) error {
				return client.Set(ctx, r.ID+"{"+keys[r.Number%len(keys)]+"}", r.Payload, 0).Err()
			}
			tw.Start()
			tw.Change(func() {
				for _, twin := range tw.All {
					twin.Proxies[1].Refuse()
				}
			})
			tw.Send(conformance.Traffic[*redis.ClusterClient]{})
			tw.WantWarning("1 of 3 masters")
			tw.Wait(10 * time.Second)
		},
	})
}

func TestTwinsBehindSentinels(t *testing.T) {
	t.Parallel()
	master := servers.Redis(t)
	sentinel := servers.RedisSentinel(t, master, 2)
	failover := library[*redis.Client](acrossServers...)
	failover.Servers, failover.Only = []string{master.Addr(), sentinel.Addr()}, fewerForms
	failover.Plain = func(r *conformance.Route) (*redis.Client, error) {
		return redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: servers.RedisMasterName, SentinelAddrs: []string{sentinel.Addr()}, Dialer: r.Dial,
			SentinelUsername: servers.User, SentinelPassword: servers.Password, Username: servers.User, Password: servers.Password,
		}), nil
	}
	url := fmt.Sprintf("%s?master_name=%s&username=%s&password=%s",
		servers.URL("redis", sentinel.Addr()), servers.RedisMasterName, servers.User, servers.Password)
	failover.Driver = func(r *conformance.Route) deps.Driver[*redis.Client] {
		return redisdep.SentinelDriver(url, func(o *redis.FailoverOptions) { o.Dialer = r.Dial })
	}
	failover.Provided = func(*conformance.Route) deps.Source[*redis.Client] { return redisdep.Provided() }
	conformance.RunTwins(t, failover)
}

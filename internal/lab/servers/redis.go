package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// RedisMasterName is the name by which a [RedisSentinel] knows its master.
const RedisMasterName = "orders"

const redisPatience = 30 * time.Second

// RedisServer is a redis-server process. It keeps its port and folder through a restart.
type RedisServer struct {
	tb      testing.TB
	port    string
	busPort string // Only a cluster's node has one.
	dir     string
	flags   []string
	process *Process
}

// Redis starts a redis-server, with settings as further lines of its configuration.
func Redis(tb testing.TB, settings ...string) *RedisServer {
	tb.Helper()
	return startRedis(tb, nil, append([]string{
		`save ""`, "masteruser " + User, "masterauth " + Password, "repl-diskless-sync-delay 0",
	}, settings...))
}

// RedisSentinel starts a sentinel that watches master, and needs quorum votes to replace it.
func RedisSentinel(tb testing.TB, master *RedisServer, quorum int) *RedisServer {
	tb.Helper()
	return startRedis(tb, []string{"--sentinel"}, []string{
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %s %d", RedisMasterName, master.port, quorum),
		"sentinel auth-user " + RedisMasterName + " " + User,
		"sentinel auth-pass " + RedisMasterName + " " + Password,
		"sentinel down-after-milliseconds " + RedisMasterName + " 1500",
		"sentinel failover-timeout " + RedisMasterName + " 3000",
		"sentinel sentinel-user " + User,
		"sentinel sentinel-pass " + Password,
	})
}

// RedisCluster starts three masters, which share the slots in order, and waits until they serve.
func RedisCluster(tb testing.TB, settings ...string) []*RedisServer {
	tb.Helper()
	const masters, slots = 3, 16384
	var nodes []*RedisServer
	for i := range masters {
		node := clusterNode(tb, settings)
		node.Do("cluster", "set-config-epoch", i+1)
		node.Do("cluster", "addslotsrange", i*slots/masters, (i+1)*slots/masters-1)
		node.meet(nodes)
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.Await("cluster_state:ok", "cluster", "info")
	}
	return nodes
}

// RedisClusterReplica adds a replica of the first of nodes, and waits until it could take over.
func RedisClusterReplica(tb testing.TB, nodes []*RedisServer, settings ...string) *RedisServer {
	tb.Helper()
	replica, master := clusterNode(tb, settings), nodes[0].Do("cluster", "myid")
	replica.meet(nodes)
	replica.Await(master, "cluster", "nodes")
	replica.Do("cluster", "replicate", master)
	replica.Await("master_link_status:up", "info", "replication")
	for _, node := range nodes {
		node.Await("slave "+master, "cluster", "nodes")
	}
	return replica
}

func clusterNode(tb testing.TB, settings []string) *RedisServer {
	busPort := strconv.Itoa(SteadyPort(tb))
	node := Redis(tb, append([]string{"cluster-enabled yes", "cluster-port " + busPort}, settings...)...)
	node.busPort = busPort
	return node
}

func (r *RedisServer) meet(nodes []*RedisServer) {
	for _, node := range nodes {
		r.Do("cluster", "meet", "127.0.0.1", node.port, node.busPort)
	}
}

func startRedis(tb testing.TB, flags, settings []string) *RedisServer {
	tb.Helper()
	r := &RedisServer{tb: tb, port: strconv.Itoa(SteadyPort(tb)), dir: tb.TempDir(), flags: flags}
	config := append([]string{
		"bind 127.0.0.1", "port " + r.port,
		"user default off", fmt.Sprintf("user %s on >%s ~* &* +@all", User, Password),
	}, settings...)
	if err := os.WriteFile(filepath.Join(r.dir, "redis.conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600); err != nil {
		tb.Fatal(err)
	}
	r.Start()
	return r
}

// Port returns the server's port.
func (r *RedisServer) Port() string { return r.port }

// Addr returns the server's host and port.
func (r *RedisServer) Addr() string { return "127.0.0.1:" + r.port }

// Stop kills the server.
func (r *RedisServer) Stop() { _ = r.process.Stop(os.Kill) } // The error is the signal.

// Start starts a stopped server, and waits until it listens.
func (r *RedisServer) Start() {
	r.tb.Helper()
	cmd := exec.Command(Program(r.tb, "redis-server", "redis-server"), append([]string{filepath.Join(r.dir, "redis.conf")}, r.flags...)...)
	cmd.Dir = r.dir
	r.process = Start(r.tb, cmd)
	r.process.Await(`Ready to accept connections|\+monitor master`)
}

// Do runs a command on a connection of its own, and returns the reply as text.
func (r *RedisServer) Do(args ...any) string {
	r.tb.Helper()
	client := redis.NewClient(&redis.Options{
		Addr: r.Addr(), Username: User, Password: Password, Protocol: 2, ReadTimeout: redisPatience,
	})
	defer client.Close()
	reply, err := client.Do(context.Background(), args...).Result()
	if err != nil {
		r.tb.Fatalf("redis-server, %v: %v", args, err)
	}
	return fmt.Sprint(reply)
}

// Await repeats a command until its reply holds want.
func (r *RedisServer) Await(want string, args ...any) {
	r.tb.Helper()
	for deadline := time.Now().Add(redisPatience); ; time.Sleep(50 * time.Millisecond) {
		reply := r.Do(args...)
		if strings.Contains(reply, want) {
			return
		}
		if time.Now().After(deadline) {
			r.tb.Fatalf("redis-server did not say %q within %v: %s", want, redisPatience, reply)
		}
	}
}

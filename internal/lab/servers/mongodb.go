package servers

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// MongoSetName is the name of a [MongoReplicaSet].
const MongoSetName = "shop"

// MongoServer is a mongod process. It keeps its port and its data through a restart.
type MongoServer struct {
	tb      testing.TB
	port    int
	dir     string
	flags   []string
	process *Process
}

// Mongo starts a standalone mongod.
func Mongo(tb testing.TB) *MongoServer {
	tb.Helper()
	m := startMongo(tb, "--auth")
	m.createUser()
	return m
}

// MongoReplicaSet starts a replica set. Only its first member can be the primary, and only it votes.
func MongoReplicaSet(tb testing.TB, size int) []*MongoServer {
	tb.Helper()
	key := filepath.Join(tb.TempDir(), "key")
	if err := os.WriteFile(key, []byte("onlyfortests"), 0o600); err != nil {
		tb.Fatal(err)
	}
	var set []*MongoServer
	var members []bson.M
	for i := range size {
		m, weight := startMongo(tb, "--replSet", MongoSetName, "--keyFile", key, "--oplogSize", "50"), 1-min(i, 1)
		set, members = append(set, m), append(members, bson.M{"_id": i, "host": m.Addr(), "priority": weight, "votes": weight})
	}
	set[0].run(nil, bson.D{{Key: "replSetInitiate", Value: bson.M{"_id": MongoSetName, "members": members}}})
	set[0].process.Await("Transition to primary complete")
	set[0].createUser()
	for _, m := range set[1:] {
		m.process.Await(`"newState":"SECONDARY"`)
	}
	return set
}

func startMongo(tb testing.TB, flags ...string) *MongoServer {
	tb.Helper()
	m := &MongoServer{tb: tb, port: SteadyPort(tb), dir: tb.TempDir(), flags: flags}
	m.Start()
	return m
}

// createUser needs no login, since it makes the first user and comes from loopback.
func (m *MongoServer) createUser() {
	m.tb.Helper()
	m.run(nil, bson.D{
		{Key: "createUser", Value: User}, {Key: "pwd", Value: Password}, {Key: "roles", Value: bson.A{"root"}},
		{Key: "writeConcern", Value: bson.M{"w": 1, "j": true}},
	})
}

// Addr returns the server's host and port.
func (m *MongoServer) Addr() string { return loopback(m.port) }

// Start starts a stopped server, and waits until it listens.
func (m *MongoServer) Start() {
	m.tb.Helper()
	// This is where .ci/install-programs puts it.
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(cmp.Or(os.Getenv("HOME"), "/tmp"), ".cache"))
	program := find(m.tb, "mongod", "run .ci/install-programs, which takes it from conda-forge", filepath.Join(cache, "readyfx/mongodb/bin"))
	m.process = Start(m.tb, exec.Command(program, append([]string{
		"--bind_ip", "127.0.0.1", "--port", strconv.Itoa(m.port), "--nounixsocket", "--dbpath", m.dir, "--wiredTigerCacheSizeGB", "0.25",
		"--setParameter", "enableTestCommands=1", "--setParameter", "diagnosticDataCollectionEnabled=false",
		"--setParameter", "scramSHA256IterationCount=5000", // This is the least, and makes logins cheap.
	}, m.flags...)...))
	m.process.Await("Waiting for connections")
}

// Stop kills the server.
func (m *MongoServer) Stop() { _ = m.process.Stop(os.Kill) }

// Do runs a command on the admin database, on a client of its own.
func (m *MongoServer) Do(command bson.D) {
	m.tb.Helper()
	m.run(&options.Credential{Username: User, Password: Password}, command)
}

func (m *MongoServer) run(login *options.Credential, command bson.D) {
	m.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	config := options.Client().SetHosts([]string{m.Addr()}).SetDirect(true)
	config.Auth = login
	client, err := mongo.Connect(config)
	if err == nil {
		err = cmp.Or(client.Database("admin").RunCommand(ctx, command).Err(), client.Disconnect(ctx))
	}
	if err != nil {
		m.tb.Fatalf("mongod, %s: %v", command[0].Key, err)
	}
}

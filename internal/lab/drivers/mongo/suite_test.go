//go:build long

package mongo_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/dns"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps/mongodep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) {
	// No test may ask a real name server.
	dns.DefaultResolver.LookupTXT = func(string) ([]string, error) { return nil, nil }
	dns.DefaultResolver.LookupSRV = func(_, _, _ string) (string, []*net.SRV, error) {
		return "", []*net.SRV{{Target: "seed.example.test.", Port: 27017}}, nil
	}
	conformance.Main(m)
}

// TestMongo holds all the tests, since a server is costly and most can share one.
func TestMongo(t *testing.T) {
	shared := servers.MongoReplicaSet(t, 1)[0] // A standalone server has no transactions.
	// The twins run apart, since their logins would starve the clean faults' quick checks.
	t.Run("Twins", func(t *testing.T) { twins(t, shared) })
	for name, test := range map[string]func(*testing.T, *servers.MongoServer){
		"Driver":   func(t *testing.T, s *servers.MongoServer) { cleanFaults(t, s, false) },
		"Provided": func(t *testing.T, s *servers.MongoServer) { cleanFaults(t, s, true) },
		"Monitors": usersMonitors, "Stop": stopWaitsForCalls, "Streams": stopEndsChangeStreams, "SRV": seedsFromDNS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shared)
		})
	}
}

// direct returns a URI that keeps the client to addr, though the server calls itself by another.
func direct(addr string) string { return servers.URL("mongodb", addr) + "/?directConnection=true" }

func orders(client *mongo.Client) *mongo.Collection {
	return client.Database("shop").Collection("orders")
}

func insert(ctx context.Context, client *mongo.Client) error {
	_, err := orders(client).InsertOne(ctx, bson.M{})
	return err
}

// sleep holds a connection, and no lock of the server's.
func sleep(ctx context.Context, client *mongo.Client, d time.Duration) error {
	return client.Database("admin").RunCommand(ctx, bson.D{
		{Key: "sleep", Value: 1}, {Key: "millis", Value: d.Milliseconds()}, {Key: "lock", Value: "none"},
	}).Err()
}

var verdicts = map[string]func(context.Context, *mongo.Client) error{
	"no documents": func(ctx context.Context, c *mongo.Client) error {
		return orders(c).FindOne(ctx, bson.M{"_id": "absent"}).Err()
	},
	"duplicate key": func(ctx context.Context, c *mongo.Client) error {
		_, err := orders(c).InsertMany(ctx, []bson.M{{"_id": "twice"}, {"_id": "twice"}})
		return err
	},
	"bad query": func(ctx context.Context, c *mongo.Client) error {
		return orders(c).FindOne(ctx, bson.M{"$nonsense": 1}).Err()
	},
	"bad document": func(ctx context.Context, c *mongo.Client) error {
		_, err := orders(c).InsertOne(ctx, make(chan int))
		return err
	},
	"application's error in a transaction": func(ctx context.Context, c *mongo.Client) error {
		return transact(ctx, c, func(ctx context.Context) error {
			_ = orders(c).FindOne(ctx, bson.M{"_id": "absent"}).Err() // This begins it on the server.
			return errors.New("the basket is empty")
		})
	},
}

func transact(ctx context.Context, client *mongo.Client, fn func(context.Context) error) error {
	return client.UseSession(ctx, func(ctx context.Context) error {
		_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, fn(ctx) })
		return err
	})
}

func disconnect(ctx context.Context, client *mongo.Client) error {
	// Without a server it takes all the time that it is given, and with a deadline it spins.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer time.AfterFunc(time.Second, cancel).Stop()
	return client.Disconnect(ctx)
}

func provide(uri string) fx.Option {
	return fx.Provide(func(lc fx.Lifecycle) (*mongo.Client, error) {
		client, err := mongo.Connect(options.Client().ApplyURI(uri))
		lc.Append(fx.StopHook(func(ctx context.Context) error { return disconnect(ctx, client) }))
		return client, err
	})
}

func cleanFaults(t *testing.T, shared *servers.MongoServer, provided bool) {
	const poolSize = 3
	conformance.Run(t, func(t *testing.T) conformance.Setup[*mongo.Client] {
		server := shared
		if strings.HasSuffix(t.Name(), "/restart") {
			server = servers.Mongo(t)
		}
		proxy := conformance.Proxy(t, server.Addr())
		uri := direct(proxy.Addr()) + "&maxPoolSize=3&w=1"
		setup := conformance.Setup[*mongo.Client]{
			Proxies: []*faultproxy.Proxy{proxy}, Source: mongodep.Driver(uri), Call: insert, Benign: verdicts,
			Restart: func(meanwhile func()) {
				server.Stop()
				meanwhile()
				server.Start()
			},
			Saturate: func(client *mongo.Client) func() error {
				var calls sync.WaitGroup
				errs := make([]error, poolSize)
				for i := range errs {
					calls.Go(func() { errs[i] = sleep(t.Context(), client, 10*time.Second) })
				}
				conformance.Eventually(t, "the pool to fill", func() bool { return client.NumberSessionsInProgress() >= poolSize })
				return func() error { calls.Wait(); return errors.Join(errs...) }
			},
			Misconfigured: map[string]conformance.Misconfiguration[*mongo.Client]{},
		}
		if provided {
			setup.Source, setup.Graph, setup.ServerName = mongodep.Provided(), provide(uri), "mongodb"
		}
		for name, faulty := range map[string]struct{ uri, says string }{
			"wrong password":    {strings.Replace(uri, "@", "x@", 1), "check the credentials"},
			"wrong authSource":  {uri + "&authSource=shop", "authSource"},
			"no credentials":    {"mongodb://" + proxy.Addr() + "/?directConnection=true", "check the credentials"},
			"wrong replica set": {servers.URL("mongodb", proxy.Addr()) + "/?replicaSet=other", "check replicaSet"},
		} {
			row := conformance.Misconfiguration[*mongo.Client]{Driver: mongodep.Driver(faulty.uri), Says: faulty.says}
			if provided {
				row.Graph = provide(faulty.uri)
			}
			setup.Misconfigured[name] = row
		}
		return setup
	})
}

package drivers

import (
	"context"
	"database/sql"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/nats-io/nats.go"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/deps/mongodep"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(new(mysql.NopLogger)) // It fails only for nil.
	logging.Disable()
	conformance.Main(m)
}

func query(ctx context.Context, db *sql.DB) error {
	return db.QueryRowContext(ctx, "SELECT 1").Scan(new(int))
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := servers.Postgres(t)
	t.Run("pgxpool", func(t *testing.T) {
		t.Parallel()
		proxy := conformance.Proxy(t, server.Addr())
		conformance.RunOutage(t, proxy, pgxdep.Driver(server.URL(proxy.Addr())), func(ctx context.Context, pool *pgxpool.Pool) error {
			return pool.QueryRow(ctx, "SELECT 1").Scan(new(int))
		})
	})
	t.Run("sql", func(t *testing.T) {
		t.Parallel()
		proxy := conformance.Proxy(t, server.Addr())
		conformance.RunOutage(t, proxy, sqldep.Driver("pgx", server.URL(proxy.Addr())), query)
	})
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.MariaDB(t).Addr())
	conformance.RunOutage(t, proxy, sqldep.Driver("mysql", servers.MySQLDSN(servers.User, proxy.Addr())), query)
}

func TestRedis(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	conformance.RunOutage(t, proxy, redisdep.Driver(servers.URL("redis", proxy.Addr())), func(ctx context.Context, client *redis.Client) error {
		return client.Incr(ctx, "orders").Err()
	})
}

func TestMongo(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.Mongo(t).Addr())
	driver := mongodep.Driver(servers.URL("mongodb", proxy.Addr()) + "/?directConnection=true")
	conformance.RunOutage(t, proxy, driver, func(ctx context.Context, client *mongo.Client) error {
		_, err := client.Database("shop").Collection("orders").InsertOne(ctx, bson.M{})
		return err
	})
}

func TestNATS(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	conformance.RunOutage(t, proxy, natsdep.Driver(servers.URL("nats", proxy.Addr())), func(ctx context.Context, conn *nats.Conn) error {
		return conn.FlushWithContext(ctx)
	})
}

func TestKafka(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	conformance.Must(t, err)
	t.Cleanup(cluster.Close)
	proxy := conformance.Proxy(t, cluster.ListenAddrs()[0])
	// The broker names itself by its own address, which would lead around the proxy.
	throughProxy := kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Addr())
	})
	conformance.RunOutage(t, proxy, kafkadep.Driver(cluster.ListenAddrs(), "orders", throughProxy), func(ctx context.Context, client *kgo.Client) error {
		return client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr()
	})
}

func TestAMQP(t *testing.T) {
	t.Parallel()
	proxy := conformance.Proxy(t, startAMQP(t))
	conformance.RunOutage(t, proxy, amqpdep.Driver(servers.URL("amqp", proxy.Addr())), func(_ context.Context, conn *amqp.Connection) error {
		channel, err := conn.Channel()
		if err != nil {
			return err
		}
		return channel.Close()
	})
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	proxy := conformance.Proxy(t, server.Listener.Addr().String())
	url := "http://" + proxy.Addr()
	conformance.RunOutage(t, proxy, httpdep.Driver(url+"/readyz"), func(ctx context.Context, client *http.Client) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/orders", nil)
		if err != nil {
			return err
		}
		resp, err := httpdep.Do(ctx, client, req)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

func TestGRPC(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	conformance.Must(t, err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }() // A failure shows in the calls.
	t.Cleanup(server.Stop)
	proxy := conformance.Proxy(t, listener.Addr().String())
	driver := grpcdep.Driver(proxy.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	conformance.RunOutage(t, proxy, driver, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, new(grpc_health_v1.HealthCheckRequest))
		return err
	})
}

//go:build long

package soak

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/deps/sqldep"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/lifecycle"
)

// A backend is a server behind a proxy, and the service's route that uses it.
type backend struct {
	name     string // of the dependency and the route
	critical bool
	proxy    *faultproxy.Proxy
	wiring   fx.Option
}

// quickly fits a whole outage into a second.
var quickly = []deps.Option{
	deps.CheckEvery(50 * time.Millisecond), deps.AttemptTimeout(400 * time.Millisecond), deps.DownAfter(1),
	deps.Backoff(10*time.Millisecond, 100*time.Millisecond),
	deps.Breaker(breaker.Config{Timeout: 400 * time.Millisecond, Failures: 2, OpenFor: 100 * time.Millisecond}),
}

func startBackends(t *testing.T) []backend {
	postgres := servers.Postgres(t)
	return []backend{
		pgxBackend(t, postgres), sqlBackend(t, postgres), redisBackend(t), natsBackend(t),
		kafkaBackend(t), grpcBackend(t), httpBackend(t), flagsBackend(t),
	}
}

func route[T any](name string, call func(context.Context, T) error) fx.Option {
	return fx.Invoke(func(mux *http.ServeMux, handle *deps.Handle[T]) {
		mux.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) {
			if err := handle.Do(r.Context(), call); err != nil && !lifecycle.WriteUnavailable(w, err) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			}
		})
	})
}

func optional[T any](name string, proxy *faultproxy.Proxy, driver deps.Driver[T], call func(context.Context, T) error) backend {
	return backend{name: name, proxy: proxy, wiring: fx.Options(deps.Optional(name, driver, quickly...), route(name, call))}
}

func pgxBackend(t *testing.T, server *servers.PostgresServer) backend {
	proxy := conformance.Proxy(t, server.Addr())
	return backend{name: "pgx", critical: true, proxy: proxy, wiring: fx.Options(
		deps.Critical("pgx", conformance.Patience, pgxdep.Driver(server.URL(proxy.Addr())), quickly...),
		route("pgx", func(ctx context.Context, pool *pgxpool.Pool) error {
			return pool.QueryRow(ctx, "SELECT 1").Scan(new(int))
		}),
	)}
}

func sqlBackend(t *testing.T, server *servers.PostgresServer) backend {
	proxy := conformance.Proxy(t, server.Addr())
	return optional("sql", proxy, sqldep.Driver("pgx", server.URL(proxy.Addr())), func(ctx context.Context, db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT 1").Scan(new(int))
	})
}

func redisBackend(t *testing.T) backend {
	proxy := conformance.Proxy(t, servers.Redis(t).Addr())
	return optional("redis", proxy, redisdep.Driver(servers.URL("redis", proxy.Addr())), func(ctx context.Context, client *redis.Client) error {
		return client.Incr(ctx, "requests").Err()
	})
}

// natsBackend also runs a consumer, which answers the route's requests.
func natsBackend(t *testing.T) backend {
	proxy := conformance.Proxy(t, servers.NATS(t).Addr().String())
	b := optional("nats", proxy, natsdep.Driver(servers.URL("nats", proxy.Addr())), func(ctx context.Context, conn *nats.Conn) error {
		_, err := conn.RequestWithContext(ctx, "echo", nil)
		return err
	})
	echo := func(ctx, _ context.Context, conn *nats.Conn) error {
		subscription, err := conn.Subscribe("echo", func(m *nats.Msg) { _ = m.Respond(nil) })
		if err != nil {
			return err
		}
		<-ctx.Done()
		return subscription.Unsubscribe()
	}
	b.wiring = fx.Options(b.wiring, fx.Invoke(func(handle *deps.Handle[*nats.Conn]) {
		go func() { _ = handle.Run(t.Context(), echo) }() // until the drain
	}))
	return b
}

// advertised is a listener that gives its proxy's address for its own.
type advertised struct {
	net.Listener
	proxy *faultproxy.Proxy
}

func (a advertised) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(a.proxy.Addr()))
}

func listenBehindProxy(t *testing.T) (net.Listener, *faultproxy.Proxy) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	conformance.Must(t, err)
	return listener, conformance.Proxy(t, listener.Addr().String())
}

func kafkaBackend(t *testing.T) backend {
	const topic = "events"
	listener, proxy := listenBehindProxy(t)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return advertised{listener, proxy}, nil }))
	conformance.Must(t, err)
	t.Cleanup(cluster.Close)
	// Compressing the client's own metrics takes 8 MiB now and then, which would hide a leak.
	driver := kafkadep.Driver(cluster.ListenAddrs(), topic, kgo.DisableClientMetrics())
	return optional("kafka", proxy, driver, func(ctx context.Context, client *kgo.Client) error {
		record, err := client.ProduceSync(ctx, kgo.StringRecord("hello")).First()
		if err != nil {
			return err
		}
		return cluster.DeleteRecords(topic, 0, record.Offset) // the broker's log is on the heap that is measured
	})
}

func grpcBackend(t *testing.T) backend {
	listener, proxy := listenBehindProxy(t)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	driver := grpcdep.Driver(proxy.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	return optional("grpc", proxy, driver, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		return err
	})
}

func serveJSON(t *testing.T, body string) *faultproxy.Proxy {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return conformance.Proxy(t, server.Listener.Addr().String())
}

func httpBackend(t *testing.T) backend {
	proxy := serveJSON(t, "{}")
	url := "http://" + proxy.Addr()
	return optional("http", proxy, httpdep.Driver(url), func(ctx context.Context, client *http.Client) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := httpdep.Do(ctx, client, request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	})
}

// flagsBackend fails the test if a request ever gets the call site's default.
func flagsBackend(t *testing.T) backend {
	proxy := serveJSON(t, `{"key": "new-path", "value": true, "reason": "TARGETING_MATCH", "variant": "on"}`)
	t.Cleanup(openfeature.Shutdown)
	return backend{name: "flags", proxy: proxy, wiring: fx.Options(
		flags.Module(flags.Config{
			Pins: []byte(`{"version": 1, "flags": {"new-path": {"value": true}}}`),
			Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
				transport := new(http.Transport)
				context.AfterFunc(ctx, transport.CloseIdleConnections)
				return ofrep.NewProvider("http://"+proxy.Addr(), ofrep.WithClient(&http.Client{Transport: transport})), nil
			},
		}),
		fx.Invoke(func(mux *http.ServeMux, client *openfeature.Client) {
			mux.HandleFunc("/flags", func(_ http.ResponseWriter, r *http.Request) {
				if !client.Boolean(r.Context(), "new-path", false, openfeature.NewEvaluationContext("ada", nil)) {
					t.Error("a request took the legacy path")
				}
			})
		}),
	)}
}

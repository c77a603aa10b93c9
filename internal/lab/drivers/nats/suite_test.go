//go:build long

// Package nats_test tests natsdep on an embedded nats-server.
package nats_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) { conformance.Main(m) }

type (
	setup  = conformance.Setup[*nats.Conn]
	faulty = conformance.Misconfiguration[*nats.Conn]
)

func natsAt(addr string) deps.Driver[*nats.Conn] { return natsdep.Driver(servers.URL("nats", addr)) }

// broker is a server with JetStream, which keeps its port and its streams through a restart.
type broker struct {
	*server.Server
	t    *testing.T
	dir  string
	port int
}

func startBroker(t *testing.T) *broker {
	b := &broker{t: t, dir: t.TempDir(), port: servers.SteadyPort(t)}
	b.start()
	return b
}

func (b *broker) start() {
	b.Server = servers.NATS(b.t, func(o *server.Options) { o.Port, o.JetStream, o.StoreDir = b.port, true, b.dir })
}

func (b *broker) addr() string {
	return "127.0.0.1:" + strconv.Itoa(b.port)
}

func (b *broker) restart(meanwhile func()) {
	b.Shutdown()
	b.WaitForShutdown()
	meanwhile()
	b.start()
}

func roundTrip(ctx context.Context, conn *nats.Conn) error {
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	if err := conn.Publish(inbox.Subject, nil); err != nil {
		return err
	}
	_, err = inbox.NextMsgWithContext(ctx)
	return err
}

// saturate leaves requests waiting for a slow responder. A connection has no pool to fill.
func saturate(t *testing.T, conn, responder *nats.Conn) (finish func() error) {
	const requests = 50
	held, answered := make(chan *nats.Msg, requests), make(chan error, requests)
	_, err := responder.ChanSubscribe("slow", held)
	conformance.Must(t, errors.Join(err, responder.Flush()))
	for range requests {
		go func() {
			_, err := conn.Request("slow", nil, 5*time.Minute)
			answered <- err
		}()
	}
	conformance.Eventually(t, "the requests to arrive", func() bool { return len(held) == requests })
	return func() (err error) {
		for range requests {
			err = errors.Join(err, (<-held).Respond(nil), <-answered)
		}
		return err
	}
}

var benignCalls = map[string]func(context.Context, *nats.Conn) error{
	"no responders": func(ctx context.Context, conn *nats.Conn) error {
		_, err := conn.RequestWithContext(ctx, "nobody", nil)
		return err
	},
	"oversized": func(_ context.Context, conn *nats.Conn) error {
		return conn.Publish("big", make([]byte, conn.MaxPayload()+1))
	},
	"missing stream": func(ctx context.Context, conn *nats.Conn) error {
		js, err := jetstream.New(conn)
		if err == nil {
			_, err = js.Stream(ctx, "missing")
		}
		return err
	},
	"missing key": func(ctx context.Context, conn *nats.Conn) error {
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		bucket, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "prices", Storage: jetstream.MemoryStorage})
		if err == nil {
			_, err = bucket.Get(ctx, "missing")
		}
		return err
	},
}

func newSetup(t *testing.T) (setup, *broker) {
	b := startBroker(t)
	return setup{
		Proxies:  []*faultproxy.Proxy{conformance.Proxy(t, b.addr())},
		Call:     roundTrip,
		Restart:  b.restart,
		Saturate: func(conn *nats.Conn) func() error { return saturate(t, conn, conformance.Open(t, natsAt(b.addr()))) },
		Benign:   benignCalls,
	}, b
}

func TestDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		r, b := newSetup(t)
		addr := r.Proxies[0].Addr()
		r.Source = natsAt(addr)
		reader := conformance.Open(t, natsAt(b.addr()))
		arrived := make(chan *nats.Msg, 1000)
		_, err := reader.ChanSubscribe("orders", arrived)
		conformance.Must(t, errors.Join(err, reader.Flush()))
		r.Arrived = func() int { return len(arrived) }
		r.Buffer = func(conn *nats.Conn, n int) (err error) {
			for range n {
				err = errors.Join(err, conn.Publish("orders", nil))
			}
			return err
		}
		// The round trip publishes nothing, so that the count of what Close lost is exact.
		r.Call = func(ctx context.Context, conn *nats.Conn) error { return conn.FlushWithContext(ctx) }
		r.Misconfigured = map[string]faulty{
			"empty":          {Driver: natsdep.Driver(" , "), Says: "empty"},
			"malformed":      {Driver: natsdep.Driver("nats://app:hunter2/s3cret@" + addr), Says: "percent-encode"},
			"wrong password": {Driver: natsdep.Driver("nats://app:hunter2@" + addr), Says: "check the credentials"},
			"wrong token":    {Driver: natsdep.Driver("s3cret@" + addr), Says: "check the credentials"},
			"no TLS":         {Driver: natsdep.Driver(servers.URL("tls", addr)), Says: "TLS"},
		}
		return r
	})
}

func TestProvided(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) setup {
		r, _ := newSetup(t)
		proxy := r.Proxies[0]
		t.Cleanup(proxy.Refuse) // nats.go leaves the socket of a failed handshake open
		r.Source = natsdep.Provided()
		graph := func(url string) fx.Option {
			return fx.Provide(func(lc fx.Lifecycle) (*nats.Conn, error) {
				// With an hour between its own attempts, only the driver can bring the connection back.
				conn, err := nats.Connect(url, nats.RetryOnFailedConnect(true),
					nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(time.Hour))
				if err == nil {
					lc.Append(fx.StopHook(conn.Close))
				}
				return conn, err
			})
		}
		r.Graph = graph(servers.URL("nats", proxy.Addr()))
		r.Misconfigured = map[string]faulty{
			"wrong password": {Graph: graph("nats://app:hunter2@" + proxy.Addr()), Says: "check the credentials"},
		}
		return r
	})
}

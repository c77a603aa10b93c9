//go:build long

package kafka_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const (
	topic    = "events"
	password = servers.Password
)

// noMetrics saves each client the 8 MiB that compressing its own metrics takes.
var noMetrics = kgo.DisableClientMetrics()

func TestMain(m *testing.M) { conformance.Main(m) }

// cluster is kfake with a proxy before each broker. Brokers advertise their proxies.
type cluster struct {
	*kfake.Cluster
	t       *testing.T
	options []kfake.Opt
	proxies []*faultproxy.Proxy
	behind  []string    // the brokers' own addresses
	tls     *tls.Config // from the next start
}

// advertised is a listener that gives its proxy's address for its own.
type advertised struct {
	net.Listener
	addr net.Addr
}

func (a advertised) Addr() net.Addr { return a.addr }

// clusters bounds how many run at once, since their sped-up checks would starve the twin tests.
var clusters = make(chan struct{}, 10)

// newCluster starts one broker with the topic, unless options say otherwise.
func newCluster(t *testing.T, options ...kfake.Opt) *cluster {
	t.Helper()
	clusters <- struct{}{}
	t.Cleanup(func() { <-clusters })
	c := &cluster{t: t, options: append([]kfake.Opt{
		kfake.NumBrokers(1), kfake.SeedTopics(1, topic), kfake.DataDir(t.TempDir()),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", servers.User, servers.Password),
	}, options...)}
	c.start()
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *cluster) start() {
	var next atomic.Int32
	var err error
	c.Cluster, err = kfake.NewCluster(append(slices.Clip(c.options), kfake.ListenFn(func(string, string) (net.Listener, error) {
		i := int(next.Add(1)) - 1
		if i == len(c.behind) {
			c.behind = append(c.behind, "127.0.0.1:"+strconv.Itoa(servers.SteadyPort(c.t)))
			c.proxies = append(c.proxies, conformance.Proxy(c.t, c.behind[i]))
		}
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", c.behind[i])
		if err != nil {
			return nil, err
		}
		if c.tls != nil {
			listener = tls.NewListener(listener, c.tls)
		}
		return advertised{listener, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.proxies[i].Addr()))}, nil
	}))...)
	conformance.Must(c.t, err)
}

func (c *cluster) restart(meanwhile func()) {
	c.Close()
	meanwhile()
	c.start()
}

func (c *cluster) driver(topic string, opts ...kgo.Opt) deps.Driver[*kgo.Client] {
	return kafkadep.Driver(c.ListenAddrs(), topic, append([]kgo.Opt{login(password), noMetrics}, opts...)...)
}

// driverAs has no login but the one in opts: kgo.SASL adds to earlier mechanisms.
func (c *cluster) driverAs(opts ...kgo.Opt) deps.Driver[*kgo.Client] {
	return kafkadep.Driver(c.ListenAddrs(), topic, append(opts, noMetrics)...)
}

// plain returns a client that readyfx has not built, and closes it when the test ends.
func (c *cluster) plain(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic(topic), login(password), noMetrics)...)
	conformance.Must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) stored() int { return int(c.PartitionInfo(topic, 0).HighWatermark) }

func login(password string) kgo.Opt {
	return kgo.SASL(plain.Auth{User: servers.User, Pass: password}.AsMechanism())
}

func write(ctx context.Context, client *kgo.Client) error {
	return client.ProduceSync(ctx, kgo.StringRecord("hello")).FirstErr()
}

func patiently(t *testing.T) context.Context { return conformance.Within(t, conformance.Patience) }

// eventually reports whether holds turns true within several of franz-go's timeouts.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(2 * conformance.Patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

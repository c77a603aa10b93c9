//go:build long

package kafka_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const smallBuffer = 100

func TestDriver(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Setup[*kgo.Client] {
		c := newCluster(t)
		setup := newSetup(c)
		setup.Source = c.driver(topic, kgo.MaxBufferedRecords(smallBuffer))
		setup.Misconfigured = map[string]conformance.Misconfiguration[*kgo.Client]{
			"wrong password": {Driver: c.driverAs(login(password + "x")), Says: "check the credentials"},
			"unknown user": {Says: "check the credentials", Driver: c.driverAs(
				kgo.SASL(scram.Auth{User: "nobody", Pass: password}.AsSha256Mechanism()))},
			"no credentials": {Driver: c.driverAs(), Says: "kgo.SASL"},
			"no seeds":       {Driver: kafkadep.Driver(nil, topic), Says: "empty"},
			"URL":            {Driver: kafkadep.Driver([]string{servers.URL("kafka", c.ListenAddrs()[0])}, topic), Says: "host:port"},
		}
		before := 0
		setup.Buffer = func(client *kgo.Client, n int) error {
			before = c.stored()
			for range n {
				client.Produce(context.Background(), kgo.StringRecord("buffered"), nil)
			}
			return nil
		}
		setup.Arrived = func() int { return c.stored() - before }
		return setup
	})
}

func TestProvided(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Setup[*kgo.Client] {
		c := newCluster(t)
		setup := newSetup(c)
		setup.Source = kafkadep.Provided(topic)
		graph := func(password string) fx.Option {
			return fx.Provide(func(lifecycle fx.Lifecycle) (*kgo.Client, error) {
				client, err := kgo.NewClient(kgo.SeedBrokers(c.proxies[0].Addr()), login(password), noMetrics,
					kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(smallBuffer))
				if err == nil {
					lifecycle.Append(fx.StopHook(client.Close))
				}
				return client, err
			})
		}
		setup.Graph = graph(password)
		setup.Misconfigured = map[string]conformance.Misconfiguration[*kgo.Client]{
			"wrong password": {Graph: graph(password + "x"), Says: "check the credentials"},
		}
		return setup
	})
}

func newSetup(c *cluster) conformance.Setup[*kgo.Client] {
	return conformance.Setup[*kgo.Client]{
		Proxies: c.proxies, Call: write, Restart: c.restart, Saturate: c.saturate,
		HalfOpenFor: 30 * time.Second, // A write waits 20s, and a metadata request 10s more.
		Benign: map[string]func(context.Context, *kgo.Client) error{
			"oversized record": func(ctx context.Context, client *kgo.Client) error {
				return client.ProduceSync(ctx, kgo.SliceRecord(oversized)).FirstErr()
			},
		},
	}
}

// saturate fills the buffer with records that the broker keeps putting off.
func (c *cluster) saturate(client *kgo.Client) (finish func() error) {
	slow := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1})
	var writes sync.WaitGroup
	errs := make([]error, smallBuffer+10)
	for i := range errs {
		writes.Go(func() {
			errs[i] = client.ProduceSync(context.Background(), kgo.StringRecord("slow")).FirstErr()
		})
	}
	conformance.Eventually(c.t, "a full buffer", func() bool { return client.BufferedProduceRecords() == int64(len(errs)) })
	return func() error {
		slow.Remove()
		writes.Wait()
		return errors.Join(errs...)
	}
}

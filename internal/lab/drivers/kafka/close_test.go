//go:build long

package kafka_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

func TestCloseIsBoundedAndCountsWhatItLost(t *testing.T) {
	t.Parallel()
	const lost = "closed with 7 records unacknowledged"
	freeze := func(c *cluster) { c.proxies[0].Freeze() }
	for name, test := range map[string]struct {
		fault         func(*cluster)
		member, stuck bool
		says          string
	}{
		"broker refuses":     {fault: func(c *cluster) { c.proxies[0].Refuse() }},
		"frozen, in a group": {fault: freeze, member: true, says: "could not commit"},
		"a promise blocks":   {fault: freeze, stuck: true, says: "still closing"},
		"records refused": {fault: func(c *cluster) {
			c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: -1})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			opts := []kgo.Opt{kgo.ManualFlushing()} // so that only Close sends the records
			if test.member {
				opts = append(opts, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Hour))
			}
			driver := c.driver(topic, opts...)
			client, err := driver.New()
			conformance.Must(t, err)
			client.Produce(t.Context(), kgo.StringRecord("delivered"), nil)
			client.Produce(t.Context(), kgo.SliceRecord(make([]byte, 1<<20)), nil) // fails before the close
			conformance.Must(t, client.Flush(patiently(t)))
			if test.member {
				client.MarkCommitRecords(client.PollFetches(patiently(t)).Records()...)
			}

			test.fault(c)
			for range 7 {
				client.Produce(context.Background(), kgo.StringRecord("lost"), func(*kgo.Record, error) {
					if test.stuck {
						<-t.Context().Done()
					}
				})
			}
			began := time.Now()
			conformance.WantError(t, driver.Close(conformance.Within(t, 2*time.Second), client), lost, test.says)
			if took := time.Since(began); took > late {
				t.Errorf("a close of 2s took %v", took)
			}
		})
	}
}

func TestCloseFlushesAClientThatWasBuiltElsewhere(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), login(password), noMetrics, kgo.ManualFlushing())
	conformance.Must(t, err)
	client.Produce(context.Background(), &kgo.Record{Topic: topic}, nil)
	conformance.Must(t, c.driver(topic).Close(patiently(t), client))
	if c.stored() != 1 || client.Context().Err() == nil {
		t.Errorf("%d records stored, and the client's context has %v", c.stored(), client.Context().Err())
	}
}

func TestAProvidedClientIsFlushedBeforeItsOwnerClosesIt(t *testing.T) {
	t.Parallel()
	const records, unflushed = 7, "7 records are still buffered"
	for name, test := range map[string]struct {
		plain, neverClosed, frozen bool
		produced, stored           int
	}{
		"plain":                    {plain: true, produced: records},
		"provided":                 {produced: records, stored: records},
		"never closed":             {neverClosed: true, produced: records, stored: records},
		"frozen":                   {frozen: true, produced: records},
		"frozen, nothing buffered": {frozen: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			client := c.plain(kgo.ManualFlushing())
			declaration := deps.Critical("events", conformance.Patience/2, kafkadep.Provided(topic))
			if test.plain {
				declaration = deps.Unmanaged[*kgo.Client]("It is the control.")
			}
			service := conformance.NewService(t, declaration,
				fx.Provide(func(lc fx.Lifecycle) *kgo.Client {
					if !test.neverClosed {
						lc.Append(fx.StopHook(client.Close))
					}
					return client
				}),
				fx.Invoke(func(lc fx.Lifecycle, client *kgo.Client) {
					lc.Append(fx.StopHook(func() {
						for range test.produced {
							client.Produce(context.Background(), kgo.StringRecord("last words"), nil)
						}
					}))
				}))
			conformance.Must(t, service.Start())
			if test.frozen {
				c.proxies[0].Freeze()
			}
			conformance.Must(t, service.Stop())
			if c.stored() != test.stored {
				t.Errorf("%d records are stored, want %d", c.stored(), test.stored)
			}
			if want := test.frozen && test.produced > 0; strings.Contains(service.Log(), unflushed) != want {
				t.Errorf("that the log says %q is not %v", unflushed, want)
			}
		})
	}
}

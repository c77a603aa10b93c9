//go:build long

package kafka_test

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	library  = conformance.Library[*kgo.Client]
	scenario = conformance.Scenario[*kgo.Client]
	twins    = conformance.Twins[*kgo.Client]
	traffic  = conformance.Traffic[*kgo.Client]
)

// twinCluster is kfake with a topic for each twin, and a client that reads them all directly.
type twinCluster struct {
	*kfake.Cluster
	partitions int32
	direct     *kgo.Client

	mu     sync.Mutex
	stored map[string][]int
}

func newTwinCluster(t *testing.T, brokers int, partitions int32) *twinCluster {
	t.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.EnableSASL(), kfake.Superuser("PLAIN", servers.User, password))
	conformance.Must(t, err)
	t.Cleanup(fake.Close)
	c := &twinCluster{Cluster: fake, partitions: partitions, stored: map[string][]int{}}
	c.direct, err = kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), login(password), noMetrics, kgo.MetadataMinAge(250*time.Millisecond))
	conformance.Must(t, err)
	var reading sync.WaitGroup
	reading.Go(func() {
		for c.direct.Context().Err() == nil {
			for record := range c.direct.PollFetches(context.Background()).RecordsAll() {
				c.mu.Lock()
				c.stored[record.Topic] = append(c.stored[record.Topic], numberOf(record))
				c.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() { c.direct.Close(); reading.Wait() })
	return c
}

// library describes a service that waits for each write, and has only the options that reach the cluster.
func (c *twinCluster) library(opts ...func(*conformance.Route) kgo.Opt) library {
	options := func(r *conformance.Route) []kgo.Opt {
		all := []kgo.Opt{kgo.Dialer(r.Dial), login(password), noMetrics}
		for _, opt := range opts {
			all = append(all, opt(r))
		}
		return all
	}
	return library{
		Servers: c.ListenAddrs(),
		Prepare: func(r *conformance.Route) error { return c.CreateTopic(r.ID, c.partitions, nil) },
		Plain: func(r *conformance.Route) (*kgo.Client, error) {
			return kgo.NewClient(append(options(r), kgo.SeedBrokers(r.Servers...), kgo.DefaultProduceTopic(r.ID))...)
		},
		Close: func(ctx context.Context, client *kgo.Client) error {
			defer client.Close()
			return client.Flush(ctx)
		},
		Driver: func(r *conformance.Route) deps.Driver[*kgo.Client] {
			return kafkadep.Driver(r.Servers, r.ID, options(r)...)
		},
		Provided: func(r *conformance.Route) deps.Source[*kgo.Client] { return kafkadep.Provided(r.ID) },
		Call:     produceSync,
		// A critical handle adds nothing of the driver's to the bare client.
		Only: func(f conformance.Form) bool { return f.Optional || f.Access == conformance.Bare },
		Benign: map[string]func(context.Context, *kgo.Client, conformance.Request) error{
			"an oversized record": func(ctx context.Context, client *kgo.Client, _ conformance.Request) error {
				return client.ProduceSync(ctx, kgo.SliceRecord(oversized)).FirstErr()
			},
		},
	}
}

var oversized = make([]byte, 1<<20)

// buffering describes a service that does not wait for its writes, so the cluster says what it has kept.
func (c *twinCluster) buffering(opts ...func(*conformance.Route) kgo.Opt) library {
	l := c.library(opts...)
	l.Call = produce
	l.Prepare = func(r *conformance.Route) error {
		defer c.direct.AddConsumeTopics(r.ID)
		return c.CreateTopic(r.ID, c.partitions, nil)
	}
	l.Stored = func(r *conformance.Route) []int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.Clone(c.stored[r.ID])
	}
	return l
}

// recordOf has a value that compression cannot shrink.
func recordOf(r conformance.Request) *kgo.Record {
	record := &kgo.Record{Topic: r.ID, Key: []byte(strconv.Itoa(r.Number)), Value: make([]byte, len(r.Payload))}
	rand.Read(record.Value)
	return record
}

func numberOf(record *kgo.Record) int {
	number, _ := strconv.Atoi(string(record.Key)) // Only recordOf writes the keys.
	return number
}

func produceSync(ctx context.Context, client *kgo.Client, r conformance.Request) error {
	return client.ProduceSync(ctx, recordOf(r)).FirstErr()
}

func produce(ctx context.Context, client *kgo.Client, r conformance.Request) error {
	client.Produce(context.WithoutCancel(ctx), recordOf(r), nil)
	return nil
}

// only skips the common scenarios that are not named.
func only(reason string, names ...string) func(*scenario) {
	return func(s *scenario) {
		if !slices.Contains(names, s.Name) {
			s.Skip = reason
		}
	}
}

func TestTwinsThatWaitForTheirWrites(t *testing.T) {
	t.Parallel()
	c := newTwinCluster(t, 1, 1)
	l := patient(c.library())
	l.Adjust = func(s *scenario) {
		script := s.Script
		switch s.Name {
		case "callers who hang up":
			// The plain client holds such a caller until the record is stored, and a handle lets it go.
			s.Script = func(tw *twins) {
				tw.Library = c.buffering(quickRetries...)
				tw.Library.Call = produceSync
				script(tw)
			}
		case "stall of 16s", "long outage", "back within 2s", "nested calls", "recovery during the drain":
			s.Script = func(tw *twins) {
				tw.Library = patient(c.library(quickRetries...))
				script(tw)
			}
		}
	}
	conformance.RunTwins(t, l)
}

// quickRetries is for both twins where calls must be admitted within 2s of an outage's end. franz-go
// itself may wait 5s before it tries again, and a circuit's trial fails meanwhile.
var quickRetries = []func(*conformance.Route) kgo.Opt{
	func(*conformance.Route) kgo.Opt {
		return kgo.RetryBackoffFn(func(int) time.Duration { return 700 * time.Millisecond })
	},
	func(*conformance.Route) kgo.Opt { return kgo.MetadataMinAge(700 * time.Millisecond) },
}

// patient takes the deadlines off a bare client's calls, which have scenarios of their own. In an outage,
// franz-go fails the records behind an expired one or not, by whether it had written that one in time.
func patient(l library) library {
	l.Call = func(ctx context.Context, client *kgo.Client, r conformance.Request) error {
		if !r.Form.Optional {
			ctx = context.WithoutCancel(ctx)
		}
		return produceSync(ctx, client, r)
	}
	return l
}

func TestTwinsThatBuffer(t *testing.T) {
	t.Parallel()
	l := newTwinCluster(t, 1, 1).buffering()
	l.Adjust = only("the twins that wait cover it", "narrow link", "stall of 16s", "blip of 1s", "long outage", "stop before an outage ends")
	conformance.RunTwins(t, l)
}

func TestTwinsThatConsume(t *testing.T) {
	t.Parallel()
	c := newTwinCluster(t, 1, 1)
	l := c.library(
		func(r *conformance.Route) kgo.Opt { return kgo.ConsumeTopics(r.ID) },
		func(r *conformance.Route) kgo.Opt { return kgo.ConsumerGroup(r.ID) },
	)
	l.Call = nil
	l.Publish = func(ctx context.Context, r conformance.Request) error { return produceSync(ctx, c.direct, r) }
	l.Consume = func(intake, _ context.Context, client *kgo.Client, _ *conformance.Route, handled func(int)) error {
		var err error
		for err == nil {
			fetches := client.PollFetches(intake)
			fetches.EachRecord(func(record *kgo.Record) { handled(numberOf(record)) })
			err = fetches.Err()
		}
		return err
	}
	l.Only = func(f conformance.Form) bool { return f.Optional }
	l.Adjust = only("it adds nothing for a consumer", "round trips of 3s", "stall of 16s", "long outage")
	conformance.RunTwins(t, l)
}

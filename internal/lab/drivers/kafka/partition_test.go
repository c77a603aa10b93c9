//go:build long

package kafka_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// These are the partitions of a topic of which one takes no writes.
const (
	healthy int32 = iota
	stuck
)

// impatience is the deadline of a write to the stuck partition.
const impatience = 500 * time.Millisecond

var byPartition = kgo.RecordPartitioner(kgo.ManualPartitioner())

func twoPartitions(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t)
	conformance.Must(t, errors.Join(c.DeleteTopic(topic), c.CreateTopic(topic, 2, nil)))
	return c
}

func writeTo(partition int32) func(context.Context, *kgo.Client) error {
	return func(ctx context.Context, client *kgo.Client) error {
		return client.ProduceSync(ctx, &kgo.Record{Partition: partition}).FirstErr()
	}
}

// caller makes a call as Handle.Do does.
type caller func(context.Context, func(context.Context, *kgo.Client) error) error

// plainCaller is the control. Its callers leave at their deadlines, and their records stay.
func (c *cluster) plainCaller() caller {
	client := c.plain(byPartition)
	return func(ctx context.Context, fn func(context.Context, *kgo.Client) error) error {
		result := make(chan error, 1)
		go func() { result <- fn(context.WithoutCancel(ctx), client) }()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *cluster) handleWith(config breaker.Config) *deps.Handle[*kgo.Client] {
	var handle *deps.Handle[*kgo.Client]
	config.Timeout = conformance.Patience
	service := conformance.NewService(c.t, fx.Populate(&handle),
		deps.Optional("events", c.driver(topic, byPartition), deps.Breaker(config), deps.CheckEvery(200*time.Millisecond)))
	conformance.Must(c.t, service.Start())
	wantWrites(c.t, handle)
	return handle
}

func (c *cluster) refuseStuck() (end func()) {
	return c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{stuck}, Err: kerr.KafkaStorageError, Count: -1}).Remove
}

func TestAStuckPartitionKeepsItsRecordsAndLeavesTheSlotsFree(t *testing.T) {
	t.Parallel()
	const rounds, buffered = 5, 100
	withCap := func(n int) func(*cluster) caller {
		return func(c *cluster) caller {
			return c.handleWith(breaker.Config{MaxConcurrent: n, Failures: -1, FailureRatio: -1}).Do
		}
	}
	for name, test := range map[string]struct {
		connect func(*cluster) caller
		atOnce  int
	}{
		"plain":      {(*cluster).plainCaller, 150},
		"no cap":     {withCap(0), 150},
		"a cap of 4": {withCap(4), 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := twoPartitions(t)
			do := test.connect(c)
			end := c.refuseStuck()
			var produced atomic.Int64
			for round := range rounds {
				var waiting sync.WaitGroup
				for range test.atOnce {
					waiting.Go(func() {
						_ = do(conformance.Within(t, impatience), func(ctx context.Context, client *kgo.Client) error {
							produced.Add(1)
							return writeTo(stuck)(ctx, client)
						})
					})
				}
				if err := do(patiently(t), writeTo(healthy)); err != nil {
					t.Errorf("a write to the healthy partition, in round %d: %v", round, err)
				}
				waiting.Wait()
				if round == 0 {
					conformance.Must(t, do(patiently(t), func(ctx context.Context, client *kgo.Client) error {
						for range buffered {
							produced.Add(1)
							client.Produce(ctx, &kgo.Record{Partition: stuck}, nil)
						}
						return nil
					}))
				}
			}
			end()
			conformance.Must(t, do(patiently(t), func(ctx context.Context, client *kgo.Client) error { return client.Flush(ctx) }))
			if stored := c.PartitionInfo(topic, stuck).HighWatermark; stored != produced.Load() {
				t.Errorf("%d of %d records were stored", stored, produced.Load())
			}
		})
	}
}

func TestAStuckPartitionOpensNoCircuit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"plain", "refusing", "without a leader"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := twoPartitions(t)
			var handle *deps.Handle[*kgo.Client]
			do := c.plainCaller()
			if name != "plain" {
				handle = c.handleWith(breaker.Config{})
				do = handle.Do
			}
			defer c.refuseStuck()()
			if name == "without a leader" {
				defer c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Partitions: []int32{stuck}, Err: kerr.LeaderNotAvailable, Count: -1}).Remove()
				conformance.Eventually(t, "a Warning", func() bool { return handle.Status().Warning != nil })
			}
			// Most writes are for the stuck partition.
			for round := range 6 {
				var waiting sync.WaitGroup
				for range 10 {
					waiting.Go(func() { _ = do(conformance.Within(t, impatience), writeTo(stuck)) })
				}
				if name == "refusing" {
					// Only the answers to later writes tell this from a topic that takes none.
					for deadline := time.Now().Add(impatience); time.Now().Before(deadline); time.Sleep(impatience / 4) {
						conformance.Must(t, do(patiently(t), writeTo(healthy)))
					}
				}
				waiting.Wait()
				if err := do(patiently(t), writeTo(healthy)); err != nil {
					t.Fatalf("a write to the healthy partition, in round %d: %v", round, err)
				}
			}
			if handle != nil {
				conformance.Eventually(t, "a Warning", func() bool { return handle.Status().Warning != nil })
			}
		})
	}
}

func TestATopicThatRefusesEveryWriteOpensTheCircuit(t *testing.T) {
	t.Parallel()
	c := twoPartitions(t)
	handle := c.handleWith(breaker.Config{})
	defer c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1}).Remove()
	conformance.Eventually(t, "a refusal", func() bool {
		return errors.Is(handle.Do(conformance.Within(t, impatience), writeTo(healthy)), breaker.ErrOpen)
	})
}

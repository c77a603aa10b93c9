package kafka_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/long"
)

const group = "workers"

// worker consumes as the package's example does.
type worker struct {
	running atomic.Int32
	seen    sync.Map
}

func (w *worker) consume(ctx, _ context.Context, client *kgo.Client) error {
	w.running.Add(1)
	defer w.running.Add(-1)
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachRecord(func(record *kgo.Record) {
			w.seen.Store(string(record.Value), true)
			client.MarkCommitRecords(record)
		})
		if err := fetches.Err(); err != nil {
			return err
		}
	}
	return nil
}

func TestAGroupConsumerMissesNothingAcrossOutages(t *testing.T) {
	long.Test(t)
	t.Parallel()
	for name, outage := range map[string]func(c *cluster, awaitCancelled func()){
		"freeze": func(c *cluster, awaitCancelled func()) {
			c.proxies[0].Freeze()
			awaitCancelled()
			c.proxies[0].Restore()
		},
		"restart":         (*cluster).restart,
		"silent failover": func(c *cluster, _ func()) { c.proxies[0].FailOver() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			var w worker
			handle, service := conformance.Watch(t, c.driver(topic,
				kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.AutoCommitMarks(),
				kgo.FetchMaxWait(200*time.Millisecond), kgo.AutoCommitInterval(200*time.Millisecond)))
			returned := make(chan error, 1)
			go func() { returned <- handle.Run(t.Context(), w.consume) }()

			published := 0
			deliver := func() {
				publisher := conformance.Open(t, c.driver(topic))
				for range 10 {
					conformance.Must(t, publisher.ProduceSync(patiently(t), kgo.StringRecord(strconv.Itoa(published))).FirstErr())
					published++
				}
				for i := range published {
					conformance.Eventually(t, "record "+strconv.Itoa(i), func() bool { _, ok := w.seen.Load(strconv.Itoa(i)); return ok })
				}
				conformance.Eventually(t, "the commit", func() bool { return c.committed() == published })
			}
			deliver()
			outage(c, func() {
				conformance.Await(t, handle, deps.Down)
				conformance.Eventually(t, "the consumer to be cancelled", func() bool { return w.running.Load() == 0 })
			})
			deliver()

			conformance.Must(t, service.Stop())
			conformance.Eventually(t, "Run to return at the drain", func() bool { return len(returned) == 1 })
			conformance.Must(t, <-returned)
		})
	}
}

func TestCloseCommitsAndLeavesTheGroup(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	driver := c.driver(topic, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Hour), kgo.BlockRebalanceOnPoll())
	client, err := driver.New()
	conformance.Must(t, err)
	conformance.Must(t, write(patiently(t), client))
	client.MarkCommitRecords(client.PollFetches(patiently(t)).Records()...)
	conformance.Must(t, driver.Close(patiently(t), client))
	if members := len(c.GroupInfo(group).Members); members != 0 || c.committed() != 1 {
		t.Errorf("%d members and %d records committed, want 0 and 1", members, c.committed())
	}
}

func (c *cluster) committed() int {
	if info := c.GroupInfo(group); info != nil {
		return int(info.Commits[topic][0].Offset)
	}
	return 0
}

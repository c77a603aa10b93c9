//go:build long

package kafka_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

const group = "workers"

// worker is a service that runs the recipe on a topic of one partition.
type worker struct {
	*conformance.Service
	t       *testing.T
	handle  *deps.Handle[*kgo.Client]
	handled atomic.Int64 // Every offset below it has been handled.
}

// startWorker gives each record to handle, and fails the test if one is skipped or a heartbeat stalls.
func startWorker(c *cluster, handle func(context.Context, *kgo.Record) error, opts ...kgo.Opt) *worker {
	w := &worker{t: c.t}
	recipe := &consumer{stallAfter: 6 * time.Second, handle: func(ctx context.Context, record *kgo.Record) error {
		if record.Offset > w.handled.Load() {
			c.t.Errorf("record %d came before record %d was handled", record.Offset, w.handled.Load())
		}
		if err := handle(ctx, record); err != nil {
			return err
		}
		w.handled.CompareAndSwap(record.Offset, record.Offset+1)
		return nil
	}}
	w.handled.Store(int64(c.committed()))
	opts = append(opts, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.AutoCommitMarks())
	w.handle, w.Service = conformance.Watch(c.t, c.driver(topic, opts...), fx.Populate(&recipe.service))
	returned := make(chan error, 1)
	go func() { returned <- w.handle.Run(context.Background(), recipe.consume) }()
	c.t.Cleanup(func() {
		conformance.Must(c.t, errors.Join(w.Stop(), <-returned))
		if strings.Contains(w.Log(), "heartbeat is stalled") {
			c.t.Error("a heartbeat stalled")
		}
	})
	return w
}

func (w *worker) await(records int) {
	w.t.Helper()
	conformance.Eventually(w.t, strconv.Itoa(records)+" records to be handled", func() bool { return int(w.handled.Load()) >= records })
}

func succeed(context.Context, *kgo.Record) error { return nil }

// publish writes one batch, with a client of its own.
func (c *cluster) publish(n int) {
	c.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic(topic), login(password), noMetrics, kgo.ManualFlushing())
	conformance.Must(c.t, err)
	defer client.Close()
	want := c.stored() + n
	for range n {
		client.Produce(context.Background(), kgo.StringRecord("order"), nil)
	}
	conformance.Must(c.t, client.Flush(patiently(c.t)))
	if c.stored() != want {
		c.t.Fatalf("%d records are stored, want %d", c.stored(), want)
	}
}

func (c *cluster) committed() int {
	if info := c.GroupInfo(group); info != nil {
		return int(info.Commits[topic][0].Offset)
	}
	return 0
}

func (c *cluster) wantCommitted(want int) {
	c.t.Helper()
	if got := c.committed(); got != want {
		c.t.Errorf("%d records are committed, want %d", got, want)
	}
}

func TestAStopFinishesTheBatchInHandAndTheNextWorkerGoesOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.publish(250)
	begun, draining := make(chan struct{}), make(chan struct{})
	first := startWorker(c, func(ctx context.Context, record *kgo.Record) error {
		if record.Offset == 1 {
			close(begun)
			<-draining
		}
		return ctx.Err()
	})
	<-begun
	go func() {
		// A second consumer's Run returns when intake has ended.
		_ = first.handle.Run(t.Context(), func(intake, _ context.Context, _ *kgo.Client) error { <-intake.Done(); return nil })
		time.Sleep(100 * time.Millisecond)
		close(draining)
	}()
	conformance.Must(t, first.Stop())
	if handled, members := first.handled.Load(), len(c.GroupInfo(group).Members); handled != 100 || members != 0 {
		t.Errorf("%d records were handled and %d members are left, want 100 and 0", handled, members)
	}
	c.wantCommitted(100)

	second := startWorker(c, succeed)
	second.await(250)
	conformance.Must(t, second.Stop())
	c.wantCommitted(250)
}

func TestARecordThatKeepsFailingIsNeitherSkippedNorCommitted(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.publish(10)
	var attempts atomic.Int32
	w := startWorker(c, func(ctx context.Context, record *kgo.Record) error {
		if record.Offset < 4 {
			return nil
		}
		attempts.Add(1)
		<-ctx.Done() // The worker's database is frozen.
		return ctx.Err()
	}, kgo.AutoCommitInterval(time.Second), kgo.SessionTimeout(10*time.Second))
	conformance.Eventually(t, "attempts that outlast the heartbeat's limit", func() bool { return attempts.Load() >= 3 })
	t.Logf("the stop reached its cutoff: %v", w.Stop())
	c.wantCommitted(4)
	startWorker(c, succeed).await(10)
}

func TestAConsumerMissesNothingAndStaysLiveAcrossOutages(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(c *cluster, meanwhile func()){
		"freeze":          func(c *cluster, meanwhile func()) { c.proxies[0].Freeze(); meanwhile(); c.proxies[0].Restore() },
		"refusal":         func(c *cluster, meanwhile func()) { c.proxies[0].Refuse(); meanwhile(); c.proxies[0].Restore() },
		"restart":         (*cluster).restart,
		"silent failover": func(c *cluster, _ func()) { c.proxies[0].FailOver() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.publish(20)
			// The outage begins with a batch in hand, and outlasts the group's session and the heartbeat's limit.
			begun := make(chan struct{})
			w := startWorker(c, func(ctx context.Context, record *kgo.Record) error {
				if record.Offset == 10 {
					select {
					case <-begun:
					case <-ctx.Done():
					}
				}
				return ctx.Err()
			}, kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(2*time.Second), kgo.RequestTimeoutOverhead(4*time.Second),
				kgo.HeartbeatInterval(time.Second), kgo.FetchMaxWait(time.Second))
			w.await(10)
			end := sync.OnceFunc(func() { close(begun) })
			outage(c, func() {
				conformance.Await(t, w.handle, deps.Down)
				end()
				w.await(20)
				time.Sleep(15 * time.Second)
			})
			end()
			c.publish(20)
			conformance.Await(t, w.handle, deps.Up)
			// A silent failover costs one timeout for each of the client's connections.
			eventually(func() bool { return c.committed() == 40 })
			c.wantCommitted(40)
			w.await(40)
		})
	}
}

func TestAStopBeforeAnOutageEndsCommitsOrSaysSo(t *testing.T) {
	t.Parallel()
	// franz-go forgets the marks once the group's heartbeat has been refused.
	for heartbeat, committed := range map[time.Duration]int{time.Minute: 10, 2 * time.Second: 0} {
		t.Run("heartbeats every "+heartbeat.String(), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.publish(10)
			w := startWorker(c, succeed, kgo.AutoCommitInterval(time.Hour), kgo.HeartbeatInterval(heartbeat), kgo.SessionTimeout(3*time.Minute))
			w.await(10)
			time.Sleep(3 * time.Second) // Whatever its interval, the first heartbeat comes half a second after the join.
			c.proxies[0].Refuse()
			defer time.AfterFunc(7*time.Second, c.proxies[0].Restore).Stop()
			if err := w.Stop(); committed == 0 {
				conformance.WantError(t, err, "could not commit")
			} else {
				conformance.Must(t, err)
			}
			c.wantCommitted(committed)
		})
	}
}

func TestCloseCommitsAndLeavesTheGroup(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault     *kerr.Error
		committed int
	}{
		"healthy":            {nil, 1},
		"during a rebalance": {kerr.RebalanceInProgress, 1},
		"without permission": {kerr.GroupAuthorizationFailed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			driver := c.driver(topic, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group),
				kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Hour), kgo.BlockRebalanceOnPoll())
			client, err := driver.New()
			conformance.Must(t, err)
			conformance.Must(t, write(patiently(t), client))
			client.MarkCommitRecords(client.PollFetches(patiently(t)).Records()...)
			if test.fault != nil {
				c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: test.fault, Count: 2})
			}
			if err := driver.Close(patiently(t), client); test.committed == 0 {
				conformance.WantError(t, err, "could not commit", test.fault.Message)
			} else {
				conformance.Must(t, err)
			}
			c.wantCommitted(test.committed)
			if members := len(c.GroupInfo(group).Members); members != 0 {
				t.Errorf("%d members are left", members)
			}
		})
	}
}

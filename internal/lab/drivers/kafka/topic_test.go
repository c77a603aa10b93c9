//go:build long

package kafka_test

import (
	"context"
	"errors"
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

// late is how far past its deadline a call may return on a loaded machine. One that ignores its
// deadline waits for as long as the fault lasts.
const late = 8 * time.Second

func wantWrites(t *testing.T, handle *deps.Handle[*kgo.Client]) {
	t.Helper()
	conformance.Eventually(t, "a write to succeed", func() bool { return handle.Do(patiently(t), write) == nil })
}

func TestAMissingTopicIsAnOutageAndIsNotCreated(t *testing.T) {
	t.Parallel()
	c := newCluster(t, kfake.AllowAutoTopicCreation())
	handle, _ := conformance.Watch(t, c.driver("later", kgo.AllowAutoTopicCreation()))
	conformance.Eventually(t, "the broker's answer", func() bool { return errors.Is(handle.Status().Err, kerr.UnknownTopicOrPartition) })
	status := conformance.Await(t, handle, deps.Down)
	conformance.WantError(t, status.Err, `"later"`, c.proxies[0].Addr())
	if status.Misconfigured {
		t.Error("a topic that may yet be created reads as Misconfigured")
	}
	conformance.Must(t, c.CreateTopic("later", 1, nil)) // fails if a check created it
	wantWrites(t, handle)
}

func TestWritesResumeOnARecreatedTopic(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	handle, _ := conformance.Watch(t, c.driver(topic))
	wantWrites(t, handle)
	for range 2 {
		conformance.Must(t, c.DeleteTopic(topic))
		conformance.Await(t, handle, deps.Down)
		conformance.Must(t, c.CreateTopic(topic, 1, nil))
		wantWrites(t, handle)
		if c.stored() == 0 {
			t.Error("the new topic is empty after a write")
		}
	}
}

func TestAConsumerOfARecreatedTopicWarns(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	consume := kgo.ConsumeTopics(topic)
	provided := c.plain(consume)
	providedHandle, _ := conformance.Watch(t, kafkadep.Provided(topic), fx.Supply(provided))
	builtHandle, _ := conformance.Watch(t, c.driver(topic, consume))
	producer, _ := conformance.Watch(t, c.driver(topic))
	for _, handle := range []*deps.Handle[*kgo.Client]{providedHandle, builtHandle, producer} {
		conformance.Await(t, handle, deps.Up)
	}
	built, err := deps.Call(t.Context(), builtHandle, func(_ context.Context, client *kgo.Client) (*kgo.Client, error) { return client, nil })
	conformance.Must(t, err)
	reads := func(client *kgo.Client) func() bool {
		return func() bool { return client.PollFetches(conformance.Within(t, time.Second)).NumRecords() > 0 }
	}
	warns := func(handle *deps.Handle[*kgo.Client]) bool {
		warning := handle.Status().Warning
		return warning != nil && strings.Contains(warning.Error(), "created anew")
	}
	plain := c.plain(consume)
	c.publish(1)
	for _, client := range []*kgo.Client{plain, provided, built} {
		conformance.Eventually(t, "the first record", reads(client))
	}

	conformance.Must(t, errors.Join(c.DeleteTopic(topic), c.CreateTopic(topic, 1, nil)))
	c.publish(3)
	for range 3 {
		if reads(plain)() {
			t.Fatal("the plain client reads the new topic, so there is nothing to warn of")
		}
	}
	conformance.Eventually(t, "both consumers to warn", func() bool { return warns(builtHandle) && warns(providedHandle) })
	if warns(producer) {
		t.Errorf("a client that consumes nothing warns: %v", producer.Status().Warning)
	}

	built.PurgeTopicsFromClient(topic)
	built.AddConsumeTopics(topic)
	conformance.Eventually(t, "a record of the new topic", reads(built))
	conformance.Eventually(t, "the Warning to end", func() bool { return !warns(builtHandle) })
}

func TestAnOptionalDependencysWritesKeepTheirDeadlines(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	handle, _ := conformance.Watch(t, c.driver(topic))
	wantWrites(t, handle)
	before := c.stored()
	c.proxies[0].Freeze()
	began := time.Now()
	err := handle.Do(conformance.Within(t, conformance.Attempt), write)
	if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took > late {
		t.Errorf("a write of %v returned %v after %v", conformance.Attempt, err, took)
	}
	c.proxies[0].Restore()
	conformance.Eventually(t, "the record to be stored all the same", func() bool { return c.stored() == before+1 })
}

func TestADeadTopicBlocksNoCallerAndNoOtherDeclaration(t *testing.T) {
	t.Parallel()
	c := newCluster(t, kfake.SeedTopics(1, "audit"))
	small := kgo.MaxBufferedRecords(smallBuffer)
	var handles struct {
		fx.In
		Events *deps.Handle[*kgo.Client] `name:"events"`
		Audit  *deps.Handle[*kgo.Client] `name:"audit"`
	}
	service := conformance.NewService(t, fx.Populate(&handles),
		deps.Optional("events", c.driver(topic, small), deps.Named(), deps.CheckEvery(100*time.Millisecond)),
		deps.Optional("audit", c.driver("audit", small), deps.Named(), deps.CheckEvery(100*time.Millisecond)))
	conformance.Must(t, service.Start())
	wantWrites(t, handles.Events)
	wantWrites(t, handles.Audit)
	since := handles.Events.Status().Since

	// The topic takes no writes, and its buffer fills.
	defer c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "audit", Err: kerr.RequestTimedOut, Count: -1}).Remove()
	conformance.Must(t, handles.Audit.Do(t.Context(), func(_ context.Context, client *kgo.Client) error {
		for range smallBuffer {
			client.TryProduce(context.Background(), kgo.StringRecord("stuck"), nil)
		}
		return nil
	}))
	if err := handles.Audit.Do(conformance.Within(t, conformance.Attempt), write); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a write to a full buffer: %v", err)
	}
	conformance.Must(t, handles.Events.Do(patiently(t), write))

	// Then the check sees it too.
	defer c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "audit", Err: kerr.LeaderNotAvailable, Count: -1}).Remove()
	conformance.WantError(t, conformance.Await(t, handles.Audit, deps.Down).Err, `"audit"`, "LEADER_NOT_AVAILABLE")
	if err := handles.Audit.Do(t.Context(), write); !errors.Is(err, deps.ErrUnavailable) {
		t.Errorf("a write while Down: %v", err)
	}
	conformance.Must(t, handles.Events.Do(patiently(t), write))
	if status := handles.Events.Status(); status.State != deps.Up || !status.Since.Equal(since) {
		t.Errorf("the healthy topic changed state: %+v", status)
	}
}

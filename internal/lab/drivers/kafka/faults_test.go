//go:build long

package kafka_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// TestTwinsUnderKafkasOwnFaults gives each scenario a cluster of its own.
func TestTwinsUnderKafkasOwnFaults(t *testing.T) {
	t.Parallel()
	conformance.RunScenarios(t, library{},
		scenario{Name: "1.9 MB on a link of 96 KB a second", Long: true, Script: burstOnANarrowLink},
		scenario{Name: "one caller's deadline in a stall", Long: true, StaysUp: true, Script: oneCallersDeadline(stall)},
		scenario{Name: "one caller's deadline while writes are refused", Long: true, StaysUp: true, Script: oneCallersDeadline(refuseWrites)},
		scenario{Name: "records produced under the call's context", StaysUp: true, Script: producedUnderTheCallsContext},
		scenario{Name: "one partition without a leader", Long: true, StaysUp: true, StaysClosed: true, Script: onePartitionWithoutALeader},
		scenario{Name: "one partition refuses writes", Long: true, StaysUp: true, Script: onePartitionRefuses},
		scenario{Name: "one broker of two is gone", Long: true, StaysUp: true, Script: oneBrokerGone},
		scenario{Name: "too few replicas for buffered writes", Long: true, StaysUp: true, Script: tooFewReplicas(buffering)},
		scenario{Name: "too few replicas for awaited writes", Long: true, StaysUp: true, Tolerance: 16, Script: tooFewReplicas(awaiting)},
		scenario{Name: "writes are forbidden", StaysUp: true, StaysClosed: true, Script: writesForbidden},
		scenario{Name: "logins are throttled", Long: true, StaysUp: true, Script: loginsThrottled},
		scenario{Name: "password rotated", Long: true, StaysUp: true, StaysClosed: true, Script: passwordRotated},
	)
}

func buffering(c *twinCluster) library { return c.buffering() }
func awaiting(c *twinCluster) library  { return c.library() }

func start(tw *twins, brokers int, partitions int32, describe func(*twinCluster) library) *twinCluster {
	c := newTwinCluster(tw.T, brokers, partitions)
	tw.Library = describe(c)
	tw.Start()
	return c
}

func burstOnANarrowLink(tw *twins) {
	start(tw, 1, 1, buffering)
	tw.Inflict(func(p *faultproxy.Proxy) { p.Narrow(96 << 10) })
	tw.Send(traffic{Every: -1, Count: 190, Size: 10_000})
	tw.Wait(24 * time.Second)
}

func stall(tw *twins, _ *twinCluster) (end func()) {
	tw.Inflict((*faultproxy.Proxy).Freeze)
	return tw.Restore
}

// refuseWrites answers every write with an error that franz-go retries without end.
func refuseWrites(tw *twins, c *twinCluster) (end func()) {
	tw.Change(func() {
		end = c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1}).Remove
	})
	return end
}

// oneCallersDeadline puts a record whose caller gives up ahead of a hundred others.
func oneCallersDeadline(fault func(*twins, *twinCluster) (end func())) func(*twins) {
	return func(tw *twins) {
		c := start(tw, 1, 1, buffering)
		end := fault(tw, c)
		tw.Send(traffic{Call: produceSync, Count: 1, Deadline: 500 * time.Millisecond, Uncompared: true})
		tw.Wait(100 * time.Millisecond)
		tw.Send(traffic{Every: -1, Count: 100})
		tw.Wait(3 * time.Second)
		end()
		tw.Finish()
		// Under a breaker the others are kept even where the plain client fails them.
		for _, twin := range tw.All {
			if twin.Form.Optional && !eventually(func() bool { return len(c.buffering().Stored(twin.Route)) > 100 }) {
				twin.Failf("only %d records were stored", len(c.buffering().Stored(twin.Route)))
			}
		}
	}
}

// producedUnderTheCallsContext leaves records buffered when a handle's function returns.
func producedUnderTheCallsContext(tw *twins) {
	start(tw, 1, 1, buffering)
	tw.Send(traffic{Every: -1, Count: 50, Deadline: conformance.Patience, Call: func(ctx context.Context, client *kgo.Client, r conformance.Request) error {
		client.Produce(ctx, recordOf(r), nil)
		return nil
	}})
}

func onePartitionWithoutALeader(tw *twins) {
	c := start(tw, 1, 6, awaiting)
	var faults *kfake.FaultHandle
	tw.Change(func() {
		faults = c.Fault(
			kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Partitions: []int32{2}, Err: kerr.LeaderNotAvailable, Count: -1},
			kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{2}, Err: kerr.NotLeaderForPartition, Count: -1})
	})
	tw.WantBackWithin(0) // No call may be refused.
	tw.Send(traffic{Every: 100 * time.Millisecond, Count: 150, Deadline: 2 * conformance.Patience})
	tw.WantWarning("1 of 6 partitions have no leader")
	tw.Wait(10 * time.Second)
	faults.Remove()
	tw.WantHealthy()
}

// onePartitionRefuses leaves the metadata healthy, and most records acknowledged.
func onePartitionRefuses(tw *twins) {
	c := start(tw, 1, 3, buffering)
	var fault *kfake.FaultHandle
	tw.Change(func() {
		fault = c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.KafkaStorageError, Count: -1})
	})
	tw.Send(traffic{Every: 250 * time.Millisecond})
	wantWarningOfBuilt(tw, "to be acknowledged")
	fault.Remove()
	tw.WantHealthy()
}

func oneBrokerGone(tw *twins) {
	c := start(tw, 2, 2, func(c *twinCluster) library {
		l := c.buffering()
		prepare := l.Prepare
		l.Prepare = func(r *conformance.Route) error {
			return errors.Join(prepare(r), c.MoveTopicPartition(r.ID, 0, 0), c.MoveTopicPartition(r.ID, 1, 1))
		}
		return l
	})
	tw.Change(func() {
		for _, twin := range tw.All {
			twin.Proxies[1].Refuse()
		}
	})
	tw.Send(traffic{})
	wantWarningOfBuilt(tw, "cannot connect to broker "+c.ListenAddrs()[1])
	tw.Wait(5 * time.Second)
	tw.Restore()
	tw.WantHealthy()
}

// wantWarningOfBuilt is for a fault that only the client's hooks tell apart.
func wantWarningOfBuilt(tw *twins, says string) {
	tw.WantStatus("a Warning with "+says, func(f conformance.Form, s deps.Status) bool {
		return f.Provided || s.Warning != nil && strings.Contains(s.Warning.Error(), says)
	})
}

func tooFewReplicas(describe func(*twinCluster) library) func(*twins) {
	return func(tw *twins) {
		end := refuseWrites(tw, start(tw, 1, 1, describe))
		tw.Send(traffic{Deadline: 3 * time.Second})
		tw.WantWarning("min.insync.replicas")
		for range 24 {
			tw.Wait(500 * time.Millisecond)
			for _, twin := range tw.All[1:] {
				if status := twin.Handle.Status(); status.Warning == nil && status.Breaker == breaker.Closed {
					twin.Failf("it read as healthy at %s, while every write was refused", time.Now().Format(time.StampMilli))
				}
			}
		}
		end()
		tw.WantHealthy()
	}
}

func writesForbidden(tw *twins) {
	c := start(tw, 1, 1, func(c *twinCluster) library {
		l := c.library()
		// Nothing shows these errors of a Provided client that is used without its handle.
		l.Only = func(f conformance.Form) bool { return f.Optional || !f.Provided && f.Access == conformance.Bare }
		return l
	})
	tw.Change(func() {
		c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	})
	tw.Send(traffic{Every: 20 * time.Millisecond, Count: 10})
	tw.WantWarning("check the user's ACLs")
	tw.Wait(300 * time.Millisecond)
}

// rejectLogins answers each login with a failure that says message, for as long as the result is set.
func rejectLogins(c *kfake.Cluster, message string) *atomic.Bool {
	rejecting := new(atomic.Bool)
	rejecting.Store(true)
	c.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response := kmsg.NewPtrSASLAuthenticateResponse()
		response.Version, response.ErrorCode, response.ErrorMessage = request.GetVersion(), kerr.SaslAuthenticationFailed.Code, &message
		return response, nil, rejecting.Load()
	})
	return rejecting
}

const throttled = "[446c81dc-9ab3]: Too many connects"

// loginsThrottled has every client reconnect at once, with nothing to send until it is over.
func loginsThrottled(tw *twins) {
	c := start(tw, 1, 1, awaiting)
	rejecting := rejectLogins(c.Cluster, throttled)
	tw.Inflict((*faultproxy.Proxy).Disconnect)
	tw.WantWarning("throttling logins")
	tw.Wait(4 * time.Second)
	rejecting.Store(false)
	tw.WantBackWithin(0)
	tw.Send(traffic{Count: 4})
	tw.WantHealthy()
}

func passwordRotated(tw *twins) {
	c := start(tw, 1, 1, awaiting)
	tw.Change(func() { rejectLogins(c.Cluster, "Invalid username or password") })
	tw.WantBackWithin(0)
	tw.Send(traffic{})
	tw.Wait(12 * time.Second)
}

// Package kafkadep declares a Kafka topic, reached through a franz-go client, as a dependency.
//
//	deps.Optional("events", kafkadep.Driver([]string{"kafka:9092"}, "events"))
//
// [Driver] builds, flushes and closes the client, and [Provided] watches one that the graph builds.
// The check asks for the topic's metadata on a connection of its own. An oversized record and the
// errors of a rebalance do not count against the circuit. Consume inside [deps.Handle.Run].
package kafkadep

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for one topic, which is the client's default produce topic. Each seed is
// a host, a host:port, or a comma-separated list of them. Building the client waits for no I/O, so
// a critical declaration provides the bare *kgo.Client.
//
// The dependency is Up while the topic exists, each partition has a leader, and a leader answers. A
// missing topic is an outage, and the check never creates it.
//
// So that writes keep their deadlines, records in flight may be cancelled: one that failed may have
// been stored, and producing it again makes a duplicate. [kgo.TransactionalID] turns that off.
// Other defaults that differ from franz-go's: a record fails after 30s undelivered, a produce
// request has 5s, the dial timeout and the request overhead are 3s, metadata may be loaded every
// 250ms, and retries wait at most 1s. opts run last and override those, but [kgo.WithContext] is
// ignored: the driver ends the client.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(seeds []string, topic string, opts ...kgo.Opt) deps.Driver[*kgo.Client] {
	seeds, topic = slices.Clone(seeds), serveraddr.Trim(topic)
	opts = slices.DeleteFunc(slices.Clone(opts), func(opt kgo.Opt) bool { return opt == nil })
	checks := &checker{topic: topic}
	var clients driverkit.Clients[*kgo.Client, owned]
	return deps.Driver[*kgo.Client]{
		New: func() (*kgo.Client, error) {
			own, err := build(seeds, topic, opts)
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("kafka: %w", err))
			}
			clients.Add(own.client, own)
			return own.client, nil
		},
		Check: func(ctx context.Context, client *kgo.Client) error {
			if own := clients.Get(client); own != nil {
				return own.check(ctx, checks)
			}
			return checks.check(ctx, client, nil)
		},
		Recover: func(_ context.Context, client *kgo.Client) error {
			if own := clients.Get(client); own != nil {
				own.dialer.open.DropSuspects()
			}
			return nil
		},
		Close: func(ctx context.Context, client *kgo.Client) error {
			if own := clients.Remove(client); own != nil {
				return diagnose.Name(serverName(topic), own.close(ctx))
			}
			return diagnose.Name(serverName(topic), closeForeign(ctx, client))
		},
		Benign: benign,
	}
}

// Provided returns a source for a *kgo.Client that the graph builds and closes. The topic is
// checked as [Driver]'s is, but the client's options stay its own: without
// [kgo.AllowIdempotentProduceCancellation], writes outlast their deadlines, and Close without Flush
// loses records. It is safe for concurrent use.
func Provided(topic string) deps.Source[*kgo.Client] {
	checks := &checker{topic: serveraddr.Trim(topic)}
	return deps.Provided(deps.Driver[*kgo.Client]{
		Check:  func(ctx context.Context, client *kgo.Client) error { return checks.check(ctx, client, nil) },
		Benign: benign,
	})
}

// Package kafkadep declares a Kafka topic, reached through a franz-go client, as a dependency.
//
//	deps.Optional("events", kafkadep.Driver([]string{"kafka:9092"}, "events"))
//
// [Driver] builds, flushes and closes the client, and [Provided] watches one that the graph builds.
// The check asks for the topic's metadata on a connection of its own. Only faults of the network
// and the brokers count against the circuit. Consume inside [deps.Handle.Run].
package kafkadep

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for one topic, which is the client's default produce topic. Each seed is
// a host, a host:port, or a comma-separated list of them. Building the client waits for no I/O, so
// a critical declaration provides the bare *kgo.Client.
//
// The dependency is Up while the topic exists and one of its leaders answers. A missing topic is an
// outage, and the check never creates it. A partition without a leader, a leader out of reach, and
// records that are refused or wait for over 3s are each a Warning.
//
// The client has franz-go's defaults, and then opts, but [kgo.WithContext] is ignored: the driver
// ends the client. At those defaults ProduceSync may outlast its context. Under a breaker,
// [deps.Handle.Do] returns on time all the same, and leaves the record to be delivered. So that no
// caller fails another's records, the context that it gives its function has no deadline, outlives
// the function, and is not cancelled while the client has records buffered.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(seeds []string, topic string, opts ...kgo.Opt) deps.Driver[*kgo.Client] {
	seeds, topic = slices.Clone(seeds), serveraddr.Trim(topic)
	opts = slices.DeleteFunc(slices.Clone(opts), func(opt kgo.Opt) bool { return opt == nil })
	return kindFor(topic).Building(func() (*kgo.Client, *checker, error) { return build(seeds, topic, opts) })
}

// Provided returns a source for a *kgo.Client that the graph builds and closes. The topic is
// checked as [Driver]'s is. franz-go takes no hooks once a client is built, so of the service's
// calls only those through the handle are seen, and a buffer that grows without shrinking. It is
// flushed before its constructor's OnStop hooks run. It is safe for concurrent use.
func Provided(topic string) deps.Source[*kgo.Client] {
	return kindFor(serveraddr.Trim(topic)).Provided()
}

func kindFor(topic string) wiring.Kind[*kgo.Client, checker] {
	return wiring.Kind[*kgo.Client, checker]{
		Name:  "kafka",
		Adopt: func(client *kgo.Client) *checker { return newChecker(client, topic, nil) },
		Life:  func(c *checker) context.Context { return c.client.Context() },
		Check: (*checker).check, Watch: (*checker).watch, Close: (*checker).close,
		Benign: benign, IgnoresContext: true,
	}
}

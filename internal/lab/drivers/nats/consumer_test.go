//go:build long

package nats_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// worker consumes the orders stream, as a function for Handle.Run.
type worker struct {
	runs atomic.Int32
	seen sync.Map
}

func (w *worker) consume(intake, _ context.Context, conn *nats.Conn) error {
	w.runs.Add(1)
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.CreateOrUpdateConsumer(intake, "orders", jetstream.ConsumerConfig{Durable: "worker", AckWait: time.Second})
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		w.seen.Store(string(msg.Data()), true)
		_ = msg.Ack() // A lost one brings the message again.
	}, jetstream.PullExpiry(2*time.Second))
	if err != nil {
		return err
	}
	drained := consuming.Closed()
	<-intake.Done()
	consuming.Drain()
	<-drained
	return nil
}

func TestAConsumerMissesNothingAcrossOutages(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	proxy := conformance.Proxy(t, b.addr())
	publisher, err := nats.Connect(servers.URL("nats", b.addr()), nats.Timeout(conformance.Patience), nats.ReconnectWait(50*time.Millisecond), nats.MaxReconnects(-1))
	conformance.Must(t, err)
	defer publisher.Close()
	js, err := jetstream.New(publisher)
	conformance.Must(t, err)
	_, err = js.CreateStream(conformance.Within(t, conformance.Patience), jetstream.StreamConfig{Name: "orders"})
	conformance.Must(t, err)

	var w worker
	handle, service := conformance.Watch(t, natsAt(proxy.Addr()))
	returned := make(chan error, 1)
	go func() { returned <- handle.Run(t.Context(), w.consume) }()

	published := 0
	publish := func() {
		for range 10 {
			_, err := js.Publish(conformance.Within(t, conformance.Patience), "orders", []byte(strconv.Itoa(published)))
			conformance.Must(t, err)
			published++
		}
	}
	awaitAll := func() {
		for i := range published {
			conformance.Eventually(t, "order "+strconv.Itoa(i), func() bool { _, ok := w.seen.Load(strconv.Itoa(i)); return ok })
		}
	}
	awaitDown := func() { conformance.Await(t, handle, deps.Down) }
	publish()
	awaitAll()
	runs := w.runs.Load()

	proxy.Freeze()
	awaitDown()
	publish()
	proxy.Restore()
	awaitAll()

	b.restart(awaitDown)
	publish()
	awaitAll()

	proxy.FailOver()
	publish()
	awaitAll()

	if w.runs.Load() != runs {
		t.Error("an outage ended the consumer")
	}
	conformance.Must(t, service.Stop())
	conformance.Eventually(t, "Run to return at the drain", func() bool { return len(returned) == 1 })
	conformance.Must(t, <-returned)
}

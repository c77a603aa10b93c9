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
	"github.com/readyfx/readyfx/internal/lab/long"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// worker consumes the orders stream, as a function for Handle.Run.
type worker struct {
	running atomic.Int32
	seen    sync.Map
}

func (w *worker) consume(ctx, _ context.Context, conn *nats.Conn) error {
	w.running.Add(1)
	defer w.running.Add(-1)
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, "orders", jetstream.ConsumerConfig{Durable: "worker", AckWait: time.Second})
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		w.seen.Store(string(msg.Data()), true)
		_ = msg.Ack() // a lost one brings the message again
	})
	if err != nil {
		return err
	}
	defer consuming.Stop()
	<-ctx.Done()
	return nil
}

func TestAConsumerMissesNothingAcrossOutages(t *testing.T) {
	long.Test(t)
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
	awaitCancelled := func() {
		conformance.Await(t, handle, deps.Down)
		conformance.Eventually(t, "the consumer to be cancelled", func() bool { return w.running.Load() == 0 })
	}
	publish()
	awaitAll()

	proxy.Freeze()
	awaitCancelled()
	publish()
	proxy.Restore()
	awaitAll()

	b.restart(awaitCancelled)
	publish()
	awaitAll()

	proxy.FailOver()
	publish()
	awaitAll()

	conformance.Must(t, service.Stop())
	conformance.Eventually(t, "Run to return at the drain", func() bool { return len(returned) == 1 })
	conformance.Must(t, <-returned)
}

package main

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const inFlight = 50

// consumeStream archives a JetStream stream. It acknowledges a message once that is stored, so the
// server sends again whatever a crash or the stop's cutoff interrupts.
func (w *worker) consumeStream(intake, work context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.CreateOrUpdateConsumer(intake, "orders", jetstream.ConsumerConfig{Durable: "archiver"})
	if err != nil {
		return err
	}
	heartbeat := w.service.Heartbeat("orders", *stallAfter)
	defer heartbeat.Stop()

	var handlers sync.WaitGroup
	defer handlers.Wait()
	slots := make(chan struct{}, inFlight)
	handle := func(msg jetstream.Msg) {
		slots <- struct{}{}
		handlers.Go(func() {
			defer func() { <-slots }()
			// If the server misses either signal, it sends the message again.
			if w.archive(work, msg.Data(), func() { heartbeat.Beat(); _ = msg.InProgress() }) == nil {
				_ = msg.Ack()
			}
		})
	}

	// An error, such as that of a deleted consumer, ends this run, and Run begins another.
	intake, fail := context.WithCancelCause(intake)
	defer fail(nil)
	consuming, err := consumer.Consume(handle, jetstream.PullMaxMessages(2*inFlight),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
	if err != nil {
		return err
	}
	drained := consuming.Closed()
	defer context.AfterFunc(intake, consuming.Drain)() // Stop would drop the messages that wait.
	for {
		select {
		case <-drained:
			return context.Cause(intake)
		case <-time.After(*stallAfter / 4):
			if len(slots) == 0 {
				heartbeat.Beat() // Having no work is no stall.
			}
		}
	}
}

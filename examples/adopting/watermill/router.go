package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
)

const (
	stream   = "orders"
	consumer = "archiver"
	inFlight = 50
)

// route runs a router until intake ends and the messages in hand are acknowledged. A router runs
// only once, so each call builds its own.
func (w *worker) route(intake, work context.Context, conn *nats.Conn) error {
	logger := watermill.NewSlogLogger(nil)
	subscriber, err := newSubscriber(conn, logger)
	if err != nil {
		return err
	}
	heartbeat := w.service.Heartbeat("orders", *stallAfter)
	defer heartbeat.Stop()

	var running atomic.Int32
	router := message.NewDefaultRouter(logger)
	router.AddConsumerHandler("archive", stream, subscriber, w.archive)
	router.AddMiddleware(func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			running.Add(1)
			defer running.Add(-1)
			defer heartbeat.Beat() // It also beats when the handler fails.
			// The message's own context ends with the router, but a handler's must last until the cutoff.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(msg.Context()), *stallAfter/4)
			defer cancel()
			defer context.AfterFunc(work, cancel)()
			msg.SetContext(ctx)
			return next(msg)
		}
	})

	// Closing the router would discard the messages in hand. So the connection is drained first,
	// which takes no more, waits for the acknowledgements and then closes it.
	closed := conn.StatusChanged(nats.CLOSED)
	defer conn.RemoveStatusListener(closed)
	routing, stopRouting := context.WithCancel(work)
	defer stopRouting()
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(routing) }()
	for subscribed, ended := router.Running(), (<-chan struct{})(nil); ; {
		select {
		case <-subscribed:
			subscribed, ended = nil, intake.Done()
		case <-ended:
			ended = nil
			if conn.Drain() != nil {
				stopRouting() // The connection was down, and is closed now.
			}
		case <-closed:
			stopRouting()
		case err := <-stopped:
			return err
		case <-time.After(*stallAfter / 4):
			if running.Load() == 0 {
				heartbeat.Beat() // Having no work is no stall.
			}
		}
	}
}

func newSubscriber(conn *nats.Conn, logger watermill.LoggerAdapter) (*wmnats.Subscriber, error) {
	js, err := conn.JetStream()
	if err != nil {
		return nil, err
	}
	// The consumer is made here, because a subscription deletes one that it has made itself.
	_, err = js.AddConsumer(stream, &nats.ConsumerConfig{
		Durable: consumer, DeliverGroup: consumer, DeliverSubject: "deliver." + consumer, AckPolicy: nats.AckExplicitPolicy,
	})
	if err != nil {
		return nil, err
	}
	return wmnats.NewSubscriberWithNatsConn(conn, wmnats.SubscriberSubscriptionConfig{
		SubscribersCount: inFlight,
		QueueGroupPrefix: consumer,
		NakDelay:         wmnats.NewStaticDelay(time.Second),
		JetStream: wmnats.JetStreamConfig{
			DurablePrefix:    consumer,
			SubscribeOptions: []nats.SubOpt{nats.Bind(stream, consumer), nats.ManualAck()},
		},
	}, subscriberLogger{logger})
}

// subscriberLogger leaves out that a subscription cannot be ended once the connection is drained.
type subscriberLogger struct{ watermill.LoggerAdapter }

func (l subscriberLogger) Error(text string, err error, fields watermill.LogFields) {
	if !errors.Is(err, nats.ErrConnectionClosed) {
		l.LoggerAdapter.Error(text, err, fields)
	}
}

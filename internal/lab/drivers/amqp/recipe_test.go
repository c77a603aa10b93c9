//go:build long

package amqp_test

import (
	"context"
	"errors"
	"log/slog"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/lifecycle"
)

// prefetch is how many messages a consumer holds. The stop must have time to handle that many.
const prefetch = 20

// consumer is the recipe on the driver's page.
type consumer struct {
	service    *lifecycle.Service
	queue      string
	stallAfter time.Duration // It must be a few seconds or more.
	handle     func(context.Context, amqp.Delivery) error
}

func (c *consumer) consume(intake, work context.Context, conn *amqp.Connection) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer func() { go channel.Close() }() // It waits for the broker, which the stop must not.
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	// When intake ends, deliveries hands out the messages that have arrived, and then closes.
	deliveries, err := channel.ConsumeWithContext(intake, c.queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	// It is made only now, since nothing would beat it while Run or the calls above wait for the broker.
	heartbeat := c.service.Heartbeat(c.queue, c.stallAfter)
	defer heartbeat.Stop()
	for work.Err() == nil {
		heartbeat.Beat()
		select {
		case delivery, open := <-deliveries:
			if !open && intake.Err() == nil {
				return errors.New("the connection was lost, or the broker has cancelled the consumer")
			} else if !open {
				return nil
			}
			if err := c.settle(work, delivery); err != nil {
				return err
			}
		case <-time.After(time.Second):
			if intake.Err() != nil {
				return nil // The broker is silent. It keeps what has not been acknowledged.
			}
		}
	}
	return work.Err()
}

// settle acknowledges a message once it has been handled, and otherwise gives it back.
func (c *consumer) settle(work context.Context, delivery amqp.Delivery) error {
	attempt, cancel := context.WithTimeout(work, c.stallAfter/2)
	defer cancel()
	if err := c.handle(attempt, delivery); err != nil {
		slog.Warn("a message will be tried again", "queue", c.queue, "error", err)
		time.Sleep(250 * time.Millisecond) // The broker sends it again at once.
		return delivery.Nack(false, true)
	}
	return delivery.Ack(false)
}

package main

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// consumeSubject archives a core NATS subject. The server never sends a message again, so the
// subscription stays open until every message that waits in it has been handled.
func (w *worker) consumeSubject(intake, work context.Context, conn *nats.Conn) error {
	subscription, err := conn.QueueSubscribeSync("audit", "archivers")
	if err != nil {
		return err
	}
	// Both fail only if the subscription has already ended.
	defer func() { _ = subscription.Unsubscribe() }()
	defer context.AfterFunc(intake, func() { _ = subscription.Drain() })()

	heartbeat := w.service.Heartbeat("audit", *stallAfter)
	defer heartbeat.Stop()
	for {
		heartbeat.Beat() // It also beats on rounds that find no work.
		round, cancel := context.WithTimeout(work, *stallAfter/4)
		msg, err := subscription.NextMsgWithContext(round)
		cancel()
		switch {
		case err == nil:
			if err := w.archive(work, msg.Data, heartbeat.Beat); err != nil {
				return err
			}
		case errors.Is(err, nats.ErrBadSubscription):
			return nil // It is drained.
		case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrSlowConsumer):
			// Returning would drop the messages that wait.
		default:
			return err
		}
	}
}

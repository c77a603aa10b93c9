//go:build long

package kafka_test

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/lifecycle"
)

// consumer is the recipe on the driver's page.
type consumer struct {
	service    *lifecycle.Service
	stallAfter time.Duration // It must be a few seconds or more.
	handle     func(context.Context, *kgo.Record) error
}

func (c *consumer) consume(intake, work context.Context, client *kgo.Client) error {
	// It is made in here, since nothing would beat it while Run waits for Kafka.
	heartbeat := c.service.Heartbeat("orders", c.stallAfter)
	defer heartbeat.Stop()
	for intake.Err() == nil {
		heartbeat.Beat()
		poll, cancel := context.WithTimeout(intake, time.Second)
		fetches := client.PollRecords(poll, 100)
		cancel()
		// Finish the batch even if intake has ended: this client will not return it again.
		for record := range fetches.RecordsAll() {
			if err := c.handleUntilDone(work, record, heartbeat); err != nil {
				return err
			}
			client.MarkCommitRecords(record)
		}
		if err := fetches.Err(); err != nil && !errors.Is(err, poll.Err()) {
			return err
		}
	}
	return nil
}

// handleUntilDone never skips a record, since marking a later one would commit it too.
func (c *consumer) handleUntilDone(work context.Context, record *kgo.Record, heartbeat *lifecycle.Heartbeat) error {
	for work.Err() == nil {
		attempt, cancel := context.WithTimeout(work, c.stallAfter/2)
		err := c.handle(attempt, record)
		cancel()
		heartbeat.Beat()
		if err == nil {
			return nil
		}
		slog.Warn("a record will be tried again", "partition", record.Partition, "offset", record.Offset, "error", err)
		select {
		case <-work.Done():
		case <-time.After(time.Second):
		}
	}
	return work.Err()
}

package kafkadep_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/kafkadep"
	"github.com/readyfx/readyfx/lifecycle"
)

func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("events", kafkadep.Driver([]string{"kafka:9092"}, "events")),
		fx.Invoke(func(*deps.Handle[*kgo.Client]) {}),
	).Run()
}

func ExampleDriver_consumer() {
	driver := kafkadep.Driver([]string{"kafka:9092"}, "orders",
		kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("billing"), kgo.AutoCommitMarks())

	consume := func(ctx, _ context.Context, client *kgo.Client) error {
		for ctx.Err() == nil {
			fetches := client.PollFetches(ctx)
			// Finish the batch even if ctx ends: this client will not return it again.
			fetches.EachRecord(func(record *kgo.Record) {
				bill(record)
				client.MarkCommitRecords(record)
			})
			if err := fetches.Err(); err != nil {
				return err
			}
		}
		return nil
	}

	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("orders", driver),
		fx.Invoke(func(hooks fx.Lifecycle, orders *deps.Handle[*kgo.Client]) {
			ended := make(chan error, 1)
			hooks.Append(fx.StartStopHook(
				func() { go func() { ended <- orders.Run(context.Background(), consume) }() },
				func() error { return <-ended }, // Run returns at the drain
			))
		}),
	).Run()
}

func bill(record *kgo.Record) { slog.Info("billed", "offset", record.Offset) }

func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		fx.Provide(func(hooks fx.Lifecycle) (*kgo.Client, error) {
			client, err := kgo.NewClient(kgo.SeedBrokers("kafka:9092"),
				kgo.AllowIdempotentProduceCancellation(), kgo.RequestTimeoutOverhead(3*time.Second))
			if err != nil {
				return nil, err
			}
			hooks.Append(fx.StopHook(func(ctx context.Context) error {
				defer client.Close()
				return client.Flush(ctx)
			}))
			return client, nil
		}),
		deps.Critical("events", 10*time.Second, kafkadep.Provided("events")),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := kafkadep.Driver([]string{"kafka:9092", ":9092"}, "events").New()
	fmt.Println(err)
	// Output: kafka: seed 2 names no host: add one, even if it is localhost
}

package kafkadep_test

import (
	"context"
	"fmt"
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

func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		fx.Provide(func(hooks fx.Lifecycle) (*kgo.Client, error) {
			client, err := kgo.NewClient(kgo.SeedBrokers("kafka:9092"))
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

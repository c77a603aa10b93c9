package kafkadep

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// owned is a client that the driver built, and what it takes to end it.
type owned struct {
	client *kgo.Client
	hooks  *hooks
	cancel context.CancelFunc
}

func build(seeds []string, topic string, opts []kgo.Opt) (*owned, error) {
	addrs, err := parseSeeds(seeds)
	if err != nil {
		return nil, err
	}
	if err := validateTopic(topic); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	own := &owned{cancel: cancel, hooks: &hooks{topic: topic, unreachable: make(map[string]connectError)}}
	own.client, err = kgo.NewClient(slices.Concat(
		[]kgo.Opt{kgo.SeedBrokers(addrs...), kgo.DefaultProduceTopic(topic)},
		opts,
		[]kgo.Opt{kgo.WithContext(ctx), kgo.WithHooks(own.hooks)},
	)...)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("correct the options: %w", err)
	}
	return own, nil
}

// setting reads one of a client's options, named by its function.
func setting[T, Option any](client *kgo.Client, option Option) T {
	value, _ := client.OptValue(option).(T)
	return value
}

package kafkadep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

func build(seeds []string, topic string, opts []kgo.Opt) (*kgo.Client, *checker, error) {
	addrs, err := parseSeeds(seeds)
	if err = cmp.Or(err, validateTopic(topic)); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	hooks := &hooks{topic: topic, unreachable: make(map[string]connectError)}
	client, err := kgo.NewClient(slices.Concat(
		[]kgo.Opt{kgo.SeedBrokers(addrs...), kgo.DefaultProduceTopic(topic)},
		opts,
		[]kgo.Opt{kgo.WithContext(ctx), kgo.WithHooks(hooks)},
	)...)
	if err != nil {
		cancel()
		return nil, nil, fmt.Errorf("correct the options: %w", err)
	}
	c := newChecker(client, topic, hooks)
	c.cancel = cancel
	return client, c, nil
}

// setting reads one of a client's options, named by its function.
func setting[T, Option any](client *kgo.Client, option Option) T {
	value, _ := client.OptValue(option).(T)
	return value
}

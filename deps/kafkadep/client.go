package kafkadep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// flushShare is the part of a close's time that the flush gets.
const flushShare = 0.6

// owned is a client that the driver built, and what it takes to end it.
type owned struct {
	client *kgo.Client
	dialer *dialer
	cancel context.CancelFunc
	ledger ledger
}

func build(seeds []string, topic string, opts []kgo.Opt) (*owned, error) {
	addrs, err := parseSeeds(seeds)
	if err != nil {
		return nil, err
	}
	if err := validateTopic(topic); err != nil {
		return nil, err
	}
	all := append([]kgo.Opt{
		kgo.SeedBrokers(addrs...),
		kgo.DefaultProduceTopic(topic),
		kgo.DialTimeout(3 * time.Second),
		kgo.RequestTimeoutOverhead(3 * time.Second),
		kgo.ProduceRequestTimeout(5 * time.Second),
		kgo.RecordDeliveryTimeout(30 * time.Second),
		kgo.MetadataMinAge(250 * time.Millisecond), // a refused record sees its deadline at the next load
		kgo.RetryBackoffFn(retryAfter),
	}, opts...)
	if err := kgo.ValidateOpts(all...); err != nil {
		return nil, fmt.Errorf("correct the options: %w", err)
	}
	// franz-go refuses this option beside a transactional ID.
	if cancellable := append(slices.Clip(all), kgo.AllowIdempotentProduceCancellation()); kgo.ValidateOpts(cancellable...) == nil {
		all = cancellable
	}
	dial, err := resolveDial(addrs, opts)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	own := &owned{dialer: &dialer{direct: dial}, cancel: cancel, ledger: ledger{topic: topic}}
	own.client, err = kgo.NewClient(append(all,
		kgo.WithContext(ctx), kgo.DialTLSConfig(nil), kgo.Dialer(own.dialer.dial), kgo.WithHooks(own.dialer, &own.ledger))...)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("correct the options: %w", err)
	}
	return own, nil
}

// retryAfter stays under a second, because a record does not see its deadline during a backoff.
func retryAfter(failures int) time.Duration {
	half := time.Duration(min(max(failures, 1), 10)) * 50 * time.Millisecond
	return half + rand.N(half)
}

// check checks the topic, and repairs what the result shows to be stale in the client.
func (o *owned) check(ctx context.Context, checks *checker) error {
	err := checks.check(ctx, o.client, o.dialer.direct)
	o.dialer.checked(err)
	// franz-go refuses a recreated topic for good. Purging any other would upset its sequence
	// numbers, so the client and the probe must both have noticed.
	if err == nil && o.ledger.lostTopic.Load() && checks.probeFor(o.client, o.dialer.direct).recreated.Swap(false) {
		o.client.PurgeTopicsFromProducing(checks.topic)
		o.ledger.lostTopic.Store(false)
	}
	return err
}

// close flushes, leaves the group and closes, each in a share of ctx's time.
func (o *owned) close(ctx context.Context) error {
	failedBefore := o.ledger.failed.Load()
	o.dialer.forgive()
	flushErr := within(ctx, flushShare, o.client.Flush)
	o.client.AllowRebalance()
	leaveErr := within(ctx, 0.5, o.client.LeaveGroupContext)
	if leaveErr != nil {
		leaveErr = fmt.Errorf("could not leave the group, so records polled since the last commit will come again: %w", leaveErr)
	}
	closeErr := within(ctx, 0.9, o.shut)

	lost := o.ledger.unacknowledged.Load() - failedBefore
	if lost == 0 {
		return errors.Join(leaveErr, closeErr)
	}
	if flushErr == nil {
		flushErr = errors.New("they expired or were refused")
	}
	return errors.Join(fmt.Errorf("closed with %d records unacknowledged, which may be lost: %w", lost, flushErr), leaveErr, closeErr)
}

// shut gives the client's farewells half of ctx's time. Only cancelling its context ends them on a
// frozen broker, and nothing ends a callback of the service's that blocks.
func (o *owned) shut(ctx context.Context) error {
	defer o.dialer.open.Close()
	defer o.cancel()
	defer time.AfterFunc(driverkit.Remaining(ctx)/2, o.cancel).Stop()
	closed := make(chan error, 1)
	go func() {
		o.client.Close()
		closed <- o.client.Flush(ctx) // waits for the promises of the records that Close failed
	}()
	select {
	case err := <-closed:
		if err == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return fmt.Errorf("the client is still closing (does a promise or a group callback block?): %w", ctx.Err())
}

// closeForeign flushes and closes a client that the driver did not build, unless it is closed.
func closeForeign(ctx context.Context, client *kgo.Client) error {
	if client.Context().Err() != nil {
		return nil //nolint:nilerr // closed already
	}
	defer client.CloseAllowingRebalance()
	if err := within(ctx, flushShare, client.Flush); err != nil {
		return fmt.Errorf("closed with %d records unacknowledged, which may be lost: %w", client.BufferedProduceRecords(), err)
	}
	return nil
}

func within(ctx context.Context, share float64, step func(context.Context) error) error {
	ctx, cancel := driverkit.Share(ctx, share)
	defer cancel()
	return step(ctx)
}

// setting reads one of a client's options, named by its function.
func setting[T, Option any](client *kgo.Client, option Option) T {
	value, _ := client.OptValue(option).(T)
	return value
}

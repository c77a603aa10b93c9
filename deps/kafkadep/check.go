package kafkadep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// checker checks one topic for any number of clients.
type checker struct {
	topic string

	mu     sync.Mutex
	probes map[*kgo.Client]*probe
}

// check dials with dial, or if that is nil as the client does.
func (c *checker) check(ctx context.Context, client *kgo.Client, dial dialFunc) error {
	if err := validateTopic(c.topic); err != nil {
		return deps.Misconfigured(fmt.Errorf("kafka: %w", err))
	}
	if client.Context().Err() != nil {
		return describe(c.topic, kgo.ErrClientClosed)
	}
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	return describe(c.topic, c.probeFor(client, dial).check(ctx))
}

// probeFor returns the client's probe, which ends when the client does.
func (c *checker) probeFor(client *kgo.Client, dial dialFunc) *probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.probes[client]; p != nil {
		return p
	}
	if dial == nil {
		dial = setting[dialFunc](client, kgo.Dialer)
	}
	if c.probes == nil {
		c.probes = make(map[*kgo.Client]*probe)
	}
	p := &probe{client: client, topic: c.topic, dial: dial}
	c.probes[client] = p
	context.AfterFunc(client.Context(), func() {
		c.mu.Lock()
		delete(c.probes, client)
		c.mu.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.hangUp()
	})
	return p
}

// probe asks about a topic on a connection of its own. On the service's, it would wait behind
// commits and heartbeats, and cut them by timing out.
type probe struct {
	client *kgo.Client
	topic  string
	dial   dialFunc

	mu      sync.Mutex // held for a whole check
	link    *link      // to the broker that last answered
	leaders []string   // as last seen, in case the seeds are gone
	topicID [16]byte   // as last seen; zero from a broker without topic IDs

	recreated atomic.Bool // the ID has changed
}

func (p *probe) check(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, err := p.askAny(ctx)
	if err != nil {
		return err
	}
	if err := p.judge(answer); err != nil {
		return err
	}
	if slices.Contains(p.leaders, p.link.addr) {
		return nil
	}
	// A seed may answer while the addresses that the cluster advertises are out of reach.
	if answer, err = p.search(ctx, p.leaders); err != nil {
		return fmt.Errorf("no leader can be reached at its advertised address: %w", err)
	}
	return p.judge(answer)
}

// askAny tries the open connection for a third of the time, and then every known broker.
func (p *probe) askAny(ctx context.Context) (*kmsg.MetadataResponse, error) {
	if p.link != nil {
		brief, cancel := driverkit.Share(ctx, 1.0/3)
		defer cancel()
		if answer, err := p.link.ask(brief, p.topic); err == nil {
			return answer, nil
		}
	}
	seeds, err := parseSeeds(setting[[]string](p.client, kgo.SeedBrokers))
	if err != nil {
		return nil, deps.Misconfigured(err)
	}
	return p.search(ctx, slices.Concat(seeds, p.leaders))
}

// search asks brokers side by side, so that a frozen one hides no other, and keeps the first to answer.
func (p *probe) search(ctx context.Context, addrs []string) (*kmsg.MetadataResponse, error) {
	p.hangUp()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addrs = slices.Compact(slices.Sorted(slices.Values(addrs)))
	var (
		asking sync.WaitGroup
		first  sync.Once
		found  *kmsg.MetadataResponse
		errs   = make([]error, len(addrs))
	)
	for i, addr := range addrs {
		asking.Go(func() {
			link, err := newLink(p.client, p.dial, addr)
			if err != nil {
				errs[i] = err
				return
			}
			answer, err := link.ask(ctx, p.topic)
			if errs[i] = err; err == nil {
				first.Do(func() { p.link, found, link = link, answer, nil })
				cancel()
			}
			link.close()
		})
	}
	asking.Wait()
	if found != nil {
		return found, nil
	}
	err := errs[max(0, slices.IndexFunc(errs, func(err error) bool { return remedy(err) != "" }))]
	if len(addrs) > 1 {
		err = fmt.Errorf("all %d brokers failed: %w", len(addrs), err)
	}
	return nil, err
}

func (p *probe) hangUp() {
	p.link.close()
	p.link = nil
}

func (p *probe) judge(answer *kmsg.MetadataResponse) error {
	leaders, err := leadersOf(answer)
	if err != nil {
		return fmt.Errorf("broker %s: %w", p.link.addr, err)
	}
	p.leaders = leaders
	if id := answer.Topics[0].TopicID; id != [16]byte{} && id != p.topicID {
		p.recreated.Store(p.topicID != [16]byte{})
		p.topicID = id
	}
	return nil
}

// leadersOf returns the addresses of the leaders of an answer's one topic, if every partition has one.
func leadersOf(answer *kmsg.MetadataResponse) ([]string, error) {
	if len(answer.Topics) != 1 {
		return nil, fmt.Errorf("asked about one topic, it answered about %d", len(answer.Topics))
	}
	topic := answer.Topics[0]
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil, fmt.Errorf("the topic does not exist (create it, or correct its name): %w", err)
	case err != nil:
		return nil, err
	case len(topic.Partitions) == 0:
		return nil, errors.New("the topic has no partitions yet")
	}
	brokers := make(map[int32]string, len(answer.Brokers))
	for _, broker := range answer.Brokers {
		brokers[broker.NodeID] = joinAddr(broker.Host, broker.Port)
	}
	var leaders []string
	for _, partition := range topic.Partitions {
		if addr, ok := brokers[partition.Leader]; ok {
			leaders = append(leaders, addr)
		}
	}
	if missing := len(topic.Partitions) - len(leaders); missing > 0 {
		return nil, fmt.Errorf("%d of %d partitions have no leader", missing, len(topic.Partitions))
	}
	slices.Sort(leaders)
	return slices.Compact(leaders), nil
}

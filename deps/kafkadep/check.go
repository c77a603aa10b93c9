package kafkadep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// checker judges one client's topic, by the brokers' answer and by what the client has met.
type checker struct {
	client  *kgo.Client
	topic   string
	calls   atomic.Pointer[watch.Calls]
	backlog backlog
	// brokerAnswers is set if the last check reached a broker, even one that refused it.
	brokerAnswers atomic.Bool
	// These are nil for a client that was built elsewhere.
	hooks  *hooks
	cancel context.CancelFunc

	mu        sync.Mutex // It is held for a whole check.
	begun     bool       // The backlog is being watched.
	probe     probe
	last      layout // It is the last that a broker gave.
	wasOut    bool   // The last check failed.
	recreated bool   // The topic's ID has changed, and the producer has not been reset since.
	unread    bool   // It changed under a consumer, which has read nothing since.
}

func newChecker(client *kgo.Client, topic string, hooks *hooks) *checker {
	c := &checker{
		client: client, topic: topic, hooks: hooks,
		probe: probe{client: client, topic: topic}, backlog: backlog{client: client, hooks: hooks},
	}
	context.AfterFunc(client.Context(), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.probe.close()
	})
	return c
}

func (c *checker) watch(calls *watch.Calls) (seesReplies bool) {
	// When the context of a partition's first record ends, franz-go fails all that are behind it.
	calls.KeepContextsWhile(c.client.BufferedProduceRecords)
	calls.ExplainHandleErrors(refusal)
	// A buffered record is a trial already, since franz-go keeps sending it.
	calls.LimitTrials(func() bool { return c.brokerAnswers.Load() && c.client.BufferedProduceRecords() == 0 })
	c.calls.Store(calls)
	if c.hooks != nil {
		c.hooks.calls.Store(calls)
		calls.ExcuseOvertaken(c.hooks.overtaken)
	} else {
		calls.FlushAtStop(c.flush)
	}
	return c.hooks != nil
}

func (c *checker) check(ctx context.Context) error {
	if err := validateTopic(c.topic); err != nil {
		return deps.Misconfigured(fmt.Errorf("kafka: %w", err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client.Context().Err() != nil {
		return describe(c.topic, kgo.ErrClientClosed)
	}
	if calls := c.calls.Load(); calls != nil && !c.begun {
		c.begun = true
		go c.backlog.watch(calls)
	}
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()

	found, late, err := c.probe.ask(ctx, c.last.leaders)
	c.brokerAnswers.Store(err == nil || benign(err) || isVerdict(err))
	if err != nil {
		c.wasOut = true
		if c.hooks == nil && c.backlog.stalled.Load() {
			// The handle's calls stand in for replies here, but Produce returns before there is one.
			return deps.Unfit(describe(c.topic, err))
		}
		return describe(c.topic, err)
	}
	c.repair(found)
	// At other times the circuit must be able to open, since a topic that refuses every write passes its checks.
	c.calls.Load().SetSharded(found.leaderless > 0)

	warning := found.warning()
	if c.unread && c.consumes() {
		warning = errUnread
	}
	if c.hooks != nil {
		warning = cmp.Or(warning, c.hooks.cannotConnect(found.leaders))
	}
	if late {
		warning = cmp.Or(warning, errLate)
	}
	return deps.Warn(diagnose.Name(serverName(c.topic), cmp.Or(warning, c.backlog.warning())))
}

var errLate = errors.New("the brokers answer too late for a check: look at the network and their load, or raise deps.AttemptTimeout")

// franz-go refuses a recreated topic for good. The driver does not reset a consumer, since only the
// service knows where in the new topic to begin.
var errUnread = errors.New("the topic was created anew, and the client has not been seen to consume from it since: " +
	"restart the service, or call PurgeTopicsFromClient and AddConsumeTopics")

func (c *checker) consumes() bool { return slices.Contains(c.client.GetConsumeTopics(), c.topic) }

// repair renews what a broker's answer shows to be stale in the client.
func (c *checker) repair(found layout) {
	healed := c.wasOut || c.last.leaderless > found.leaderless
	hasRead := c.hooks != nil && c.hooks.hasRead.Swap(false)
	if c.last.id != [16]byte{} && found.id != [16]byte{} && found.id != c.last.id {
		c.recreated, c.unread = true, c.consumes()
	} else if hasRead {
		c.unread = false
	}
	c.last, c.wasOut = found, false
	if healed && c.client.BufferedProduceRecords() > 0 {
		c.client.ForceMetadataRefresh() // The records would wait for the next load, up to 5s away.
	}
	if c.hooks == nil {
		return
	}
	if healed {
		c.hooks.forgetConnectErrors()
	}
	// franz-go refuses a recreated topic for good. Purging any other would upset its sequence
	// numbers, so the client and the check must both have noticed.
	if c.recreated && c.hooks.lostTopic.Load() {
		c.client.PurgeTopicsFromProducing(c.topic)
		c.recreated = false
		c.hooks.lostTopic.Store(false)
	}
}

package flags

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// checkEvery can be short, because most checks only read what the provider has reported.
	checkEvery     = time.Second
	attemptTimeout = 3 * time.Second
	// longestWait ends before the watcher's deadline, so that our error, which
	// names the step that hangs, is the one reported.
	longestWait = attemptTimeout - 500*time.Millisecond
	// briefWait bounds the waits for a standby, and for a retired instance to shut down.
	briefWait = time.Second
	// loadingPoll is how often a provider is asked whether it has its first flags.
	loadingPoll = 50 * time.Millisecond
	// maxInitTimeout is the most time that an instance gets to start. The first
	// gets longestWait, and each timeout doubles that.
	maxInitTimeout = time.Minute
	// firstRetryingInitTimeout is for a provider that retries a failed Init by
	// itself. It doubles without limit, since each instance that is given up may leak.
	firstRetryingInitTimeout = 2 * time.Minute

	// maxStarting bounds the instances that are in their constructor or Init.
	maxStarting = 3
	// maxAlive bounds the instances that have not finished Shutdown.
	maxAlive = 16
)

// A connector is the driver of the dependency. It outlives its connections.
type connector struct {
	build       func(context.Context) (openfeature.FeatureProvider, error)
	retriesInit bool
	changes     *changeFeed
	initContext atomic.Pointer[openfeature.EvaluationContext]
	// current is the instance that evaluations go to.
	current atomic.Pointer[instance]
	// calls is that of the current connection. A drill gives none.
	calls atomic.Pointer[deps.Calls]
	table *table
	// globalStateIsUsed is set once a provider without events has been initialized.
	globalStateIsUsed atomic.Bool

	// unregistered is set while OpenFeature has another provider in place of ours.
	unregistered atomic.Bool

	// starting and alive count instances against maxStarting and maxAlive.
	starting, alive atomic.Int32
}

func newConnector(cfg Config) *connector {
	c := &connector{build: cfg.Provider, retriesInit: cfg.RetriesInit, changes: newChangeFeed()}
	c.initContext.Store(&openfeature.EvaluationContext{})
	return c
}

func (c *connector) driver() deps.Driver[*connection] {
	if c.build == nil {
		return deps.Driver[*connection]{Off: true}
	}
	return deps.Driver[*connection]{Dial: c.dial, Check: c.check, Recover: c.rebuild, Close: c.close, Watch: c.watch}
}

// watch leaves it to noteReply which evaluations show that the flag service works.
func (c *connector) watch(_ *connection, calls *deps.Calls) (seesReplies bool) {
	c.calls.Store(calls)
	return true
}

// noteReply records an evaluation that the flag service has answered. An answer from
// the provider's cache is none: it would keep a frozen service Up, and never replaced.
func (c *connector) noteReply(ctx context.Context, reason openfeature.Reason) {
	if calls := c.calls.Load(); reason != openfeature.CachedReason && calls != nil {
		calls.Record(ctx, time.Time{}, nil)
	}
}

// dial only begins an instance's start, which may outlast many of the watcher's
// attempts. It is check that waits for the result.
func (c *connector) dial(context.Context) (*connection, error) {
	conn := &connection{initTimeout: longestWait, leakingTimeout: longestWait, retryingInitTimeout: firstRetryingInitTimeout, closing: make(chan struct{})}
	var err error
	if conn.instance, err = c.launch(conn); err != nil {
		return nil, err
	}
	conn.began = conn.instance.began
	return conn, nil
}

// launch starts a new instance in the background, unless too many are stuck.
func (c *connector) launch(conn *connection) (*instance, error) {
	if n := c.starting.Load(); n >= maxStarting {
		return nil, fmt.Errorf("%d flag providers are stuck in their constructor or Init; no more are built until one returns", n)
	}
	if n := c.alive.Load(); n >= maxAlive {
		return nil, fmt.Errorf("%d flag providers have not finished Shutdown; no more are built until one does", n)
	}
	c.starting.Add(1)
	c.alive.Add(1)
	ctx, cancel := context.WithCancel(context.Background())
	inst := &instance{
		began: time.Now(), ctx: ctx, cancel: cancel,
		started: make(chan struct{}), sentReady: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	inst.probeWanted.Store(true)
	go inst.run(c, conn)
	return inst, nil
}

func (c *connector) check(ctx context.Context, conn *connection) error {
	conn.mu.Lock()
	inst := conn.instance
	if !conn.closed {
		c.current.Store(inst)
	}
	conn.mu.Unlock()

	err := c.health(ctx, inst)
	// Some providers have started before they have any flags, and the first contact is for that too.
	for errors.Is(err, errNoFlags) && time.Since(conn.began) < watch.FirstContact && !await(ctx, ctx.Done(), loadingPoll) {
		err = c.health(ctx, inst)
	}
	c.changes.noteHealth(err == nil)
	if err != nil {
		return err
	}
	conn.dismissStandby()
	if c.unregistered.Load() {
		return deps.Warn(errUnregistered)
	}
	return c.table.warnOfLacking()
}

func (c *connector) health(ctx context.Context, inst *instance) error {
	if !await(ctx, inst.started, longestWait) {
		return errors.New("the flag provider's constructor or Init has not returned")
	}
	if err := inst.startError(); err != nil {
		return err
	}
	if inst.hasInit {
		inst.move(stateReady)
	}
	if reported := inst.reportedFailure(); reported != nil {
		if inst.callsHang() {
			_ = c.probeIfDue(ctx, inst) // It tells whether the instance has to be replaced.
		}
		return deps.Unfit(errors.New(reported.message)) // Answers from its cache do not say otherwise.
	}
	if inst.state() == stateRetired {
		return errors.New("the flag provider started too late and was given up")
	}
	return c.probeIfDue(ctx, inst)
}

// await reports whether done is closed within limit and before ctx ends.
func await(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

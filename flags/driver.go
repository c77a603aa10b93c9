package flags

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
)

const (
	checkEvery     = time.Second // most checks only read what the provider has reported
	attemptTimeout = 3 * time.Second
	// longestWait ends before the watcher's deadline, so that our error, which
	// names the step that hangs, is the one reported.
	longestWait = attemptTimeout - 500*time.Millisecond
	// briefWait is for an instance that was given up to get out of the way.
	briefWait = time.Second
	// A start gets longestWait, doubled up to this each time that one runs out.
	maxPatience = time.Minute
	// retryingPatience is for a provider that retries a failed Init by itself. It
	// doubles without limit, since each one that is given up may leak.
	retryingPatience = 2 * time.Minute

	maxStarting = 3  // instances stuck in their constructor or Init
	maxAlive    = 16 // those, and instances stuck in Shutdown
)

// A connector is the driver of the dependency. It outlives its connections.
type connector struct {
	build       func(context.Context) (openfeature.FeatureProvider, error)
	retriesInit bool
	changes     *changeFeed
	initContext atomic.Pointer[openfeature.EvaluationContext]
	current     atomic.Pointer[instance] // the one that evaluations go to
	witness     atomic.Pointer[string]   // a key that a healthy provider should answer for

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
	return deps.Driver[*connection]{Dial: c.dial, Check: c.check, Recover: c.rebuild, Close: c.close}
}

// dial only begins a start, which may outlast many attempts. check awaits it.
func (c *connector) dial(context.Context) (*connection, error) {
	inst, err := c.launch()
	if err != nil {
		return nil, err
	}
	return &connection{instance: inst, patience: longestWait, retryPatience: retryingPatience}, nil
}

func (c *connector) launch() (*instance, error) {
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
		began: time.Now(), cancel: cancel,
		started: make(chan struct{}), announced: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	go inst.live(ctx, c)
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
	if err == nil {
		conn.dismissSpare()
	}
	c.changes.noteHealth(err == nil)
	return err
}

func (c *connector) health(ctx context.Context, inst *instance) error {
	if !await(ctx, inst.started, longestWait) {
		return errors.New("the flag provider's constructor or Init has not returned")
	}
	if inst.failedToStart() {
		return inst.startErr
	}
	if inst.hasInit && !inst.ready.Swap(true) {
		now := time.Now()
		inst.lastProbe.Store(&now) // Init stands for the first probe
	}
	for _, reported := range []*failure{inst.fatal.Load(), inst.ailing.Load()} {
		if reported != nil {
			return errors.New(reported.message)
		}
	}
	if inst.retired.Load() {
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

package poolcheck

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// loginEvery is how many checks may pass on open connections before one logs in.
	loginEvery = 4
	// slowAnswer is how long a question may keep one of the pool's connections from the service.
	slowAnswer = 250 * time.Millisecond
	// crowdedFor is how long no own connection is kept after a login has failed.
	crowdedFor = 30 * time.Second
	// longestQueue is how long a pooler is taken to be paused or full, and not without a server.
	// PgBouncer by default fails a query that has waited so long.
	longestQueue = 2 * time.Minute
)

// Checker checks one pool. It is safe for concurrent use.
type Checker struct {
	pool Pool

	own         atomic.Pointer[Conn] // It is the check's own connection, between two questions.
	slow        atomic.Bool          // It is set while an answer or a login takes much of a check's time.
	loginFailed atomic.Pointer[time.Time]
	loginDue    atomic.Bool
	failed      atomic.Bool // It is set from a failed check until the next begins.
	running     atomic.Int32
	checks      atomic.Int64 // It counts those that have begun.
	checkSoon   atomic.Pointer[func()]
	finished    chan *attempt
	closed      context.Context
	close       context.CancelFunc

	// mu is held for a whole check, and guards the rest.
	mu sync.Mutex
	// lifetime bounds the attempts and the own connection.
	lifetime context.Context
	// open asks on a connection that was at hand, and waiter on the next that a full pool frees.
	open, waiter *attempt
	// Of the logins that are running, the oldest gets through to a slow server, and the newest
	// to one that has just come back.
	oldestLogin, newestLogin *attempt
	endSweep                 context.CancelFunc

	loginErr              error // It is why the last login did not do, if it did not.
	answerTook, loginTook time.Duration
	sinceLogin            int // It counts checks.
	unanswered            int // It counts checks in a row.
	lastAnswer            time.Time
	complained            bool // It is set if the last answer was a Warning or Unfit.
	load                  load
}

// New returns the checker of a pool. It does no I/O.
func New(pool Pool) *Checker {
	c := &Checker{pool: pool, finished: make(chan *attempt, maxRunning)}
	c.closed, c.close = context.WithCancel(context.Background())
	return c
}

// Check is the driver's Check.
func (c *Checker) Check(ctx context.Context) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checks.Add(1)
	c.failed.Store(false)
	c.renewLifetime(ctx)

	stats := c.pool.Stats()
	if c.open != nil && c.open.borrows && stats.InUse > 0 {
		stats.InUse-- // That one is not the service's.
	}
	quiet := stats.taken() == 0 && stats.Uses == c.load.last.Uses
	r := &round{Checker: c, stats: stats, began: time.Now(), budget: driverkit.Remaining(ctx)}
	r.sparesPool = c.pool.Spare || quiet && (stats.ExpiresIdle || stats.Idle == 0) && c.pool.Dial != nil
	err := r.run(ctx)

	// A connection that is kept takes one of the server's places, so it is kept only for use.
	c.slow.Store(max(c.answerTook, c.loginTook) > r.budget/2)
	if c.loginErr != nil && c.pool.Refused(c.loginErr) {
		c.noteLoginFailure()
	}
	if !r.keepsOwn() {
		c.closeOwn()
	}

	if err != nil && !watch.IsWarning(err) {
		c.failed.Store(true)
		c.awaitReconnect()
	}

	trouble := c.load.observe(&c.pool, c.pool.Stats(), c.waiter.waited(), err != nil)
	switch {
	case trouble == nil:
	case err == nil:
		err = watch.Warning(trouble)
	default:
		// The trouble follows the description, which would take its remedy for the cause's.
		return fmt.Errorf("%w; %w", c.pool.Describe(err), trouble)
	}
	return c.pool.Describe(err)
}

// renewLifetime gives a new watcher's checks a new lifetime. In the drain, that is one check.
func (c *Checker) renewLifetime(ctx context.Context) {
	if c.lifetime != nil && c.lifetime.Err() == nil {
		return
	}
	parent := watch.Lifetime(ctx)
	if parent.Err() != nil {
		parent = ctx
	}
	lifetime, end := context.WithCancel(parent)
	stop := context.AfterFunc(c.closed, end)
	context.AfterFunc(lifetime, func() {
		stop()
		c.closeOwn()
	})
	c.lifetime, c.open, c.waiter, c.oldestLogin, c.newestLogin = lifetime, nil, nil, nil, nil
}

// Yield closes the check's own connection, unless a slow server makes it hard to replace. Call
// it before the pool dials, so that a server at its limit has room for the service.
func (c *Checker) Yield() {
	if !c.slow.Load() {
		c.closeOwn()
	}
}

// LoginFailed has the next check log in, because one of the pool's own logins has failed.
func (c *Checker) LoginFailed() {
	c.loginDue.Store(true)
	c.noteLoginFailure()
}

// noteLoginFailure gives up the own connection for a while, however slow the server is, since
// that may be at its limit.
func (c *Checker) noteLoginFailure() {
	if c.pool.Spare {
		return // It would be the only connection left to ask.
	}
	now := time.Now()
	c.loginFailed.Store(&now)
	c.closeOwn()
}

func (c *Checker) crowded() bool {
	failed := c.loginFailed.Load()
	return failed != nil && time.Since(*failed) < crowdedFor
}

// Close ends what the checks have left running. A Provided client needs none, since the
// watcher's end does the same.
func (c *Checker) Close() {
	c.close()
	c.closeOwn()
}

// keep makes conn the own connection, for no longer than lifetime.
func (c *Checker) keep(lifetime context.Context, conn Conn) {
	if earlier := c.own.Swap(&conn); earlier != nil {
		(*earlier).Close()
	}
	if lifetime.Err() != nil || c.crowded() {
		c.closeOwn()
	}
}

func (c *Checker) closeOwn() {
	if conn := c.own.Swap(nil); conn != nil {
		(*conn).Close()
	}
}

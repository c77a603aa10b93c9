package flags

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A connection is the dependency's client. It is a series of instances, of which
// one is in use at a time. The watcher keeps the connection while the dependency
// is Down, so an instance in trouble keeps its cache.
type connection struct {
	mu       sync.Mutex
	instance *instance
	// standby is a second instance, started while the first may be stuck. It is nil otherwise.
	standby *instance
	// initTimeout is how long an instance has to start. With Config.RetriesInit,
	// its Init has retryingInitTimeout instead. Each doubles when it runs out.
	initTimeout         time.Duration
	retryingInitTimeout time.Duration
	// leakingTimeout is for an instance that leaks if it is given up. It grows by a quarter each
	// time, so that a day's outage costs about 40 instances.
	leakingTimeout time.Duration
	closed         bool
	// closing is closed with the connection.
	closing chan struct{}
	began   time.Time
	// kept is an instance that has been given up, but is not shut down before the others.
	kept atomic.Pointer[instance]
}

// rebuild replaces an instance that cannot recover, because its start failed or
// took too long, or it is FATAL. One that is STALE stays, and one that may be
// stuck stays until a standby is healthy.
func (c *connector) rebuild(ctx context.Context, conn *connection) error {
	conn.mu.Lock()
	old := conn.instance
	retired := c.retireIfUnrecoverable(conn, old)
	conn.mu.Unlock()
	if !retired {
		if old.mayBeStuck() {
			return c.tryStandby(ctx, conn, old)
		}
		return nil
	}

	conn.dismissStandby()
	if old.hasStarted() && conn.kept.Load() != old {
		await(ctx, old.ended, briefWait) // Its successor may need the same file or port.
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.closed || conn.instance != old {
		return nil
	}
	inst, err := c.launch(conn)
	if err == nil {
		conn.instance = inst
	}
	return err
}

// retireIfUnrecoverable retires an instance that cannot recover or has run out of
// time to start, and reports whether it is retired. The caller holds conn.mu.
func (c *connector) retireIfUnrecoverable(conn *connection, inst *instance) bool {
	age := time.Since(inst.began)
	switch s := inst.state(); {
	case s == stateStarted, s == stateReady:
		return false
	case c.retriesInit && (s == stateInitializing || s == stateAwaitingReady):
		if age < conn.retryingInitTimeout {
			return false
		}
		conn.retryingInitTimeout *= 2
	case s == stateAwaitingReady && inst.leaksUnlessReady.Load():
		if age < conn.leakingTimeout {
			return false
		}
		conn.leakingTimeout += conn.leakingTimeout / 4
	case s == stateConstructing, s == stateInitializing,
		// A standby has time to send READY after a failed Init, as no caller waits for it.
		s == stateAwaitingReady && inst == conn.standby:
		if age < conn.initTimeout {
			return false
		}
		conn.initTimeout = min(2*conn.initTimeout, maxInitTimeout)
	}
	inst.retire()
	return true
}

// tryStandby keeps a second instance starting, and puts it in use once it is healthy.
func (c *connector) tryStandby(ctx context.Context, conn *connection, old *instance) error {
	standby, err := c.keepStandby(conn)
	if standby == nil || !await(ctx, standby.started, briefWait) {
		return err
	}
	if err := standby.startError(); err != nil {
		return err
	}
	if old.lastProbeFailed() && !c.reaches(ctx, standby) {
		standby.retire() // Its connections may be half-open too by the time that the service is back.
		return nil
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.closed || conn.standby != standby || standby.reportedFailure() != nil {
		return nil
	}
	conn.instance, conn.standby = standby, nil
	standby.move(stateReady)
	c.current.Store(standby)
	old.retire()
	c.changes.publish(anythingChanged("a new flag provider has replaced one that was stuck"))
	return nil
}

// keepStandby returns the standby, and starts one if there is none that can still work.
func (c *connector) keepStandby(conn *connection) (standby *instance, err error) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if !conn.closed && (conn.standby == nil || c.retireIfUnrecoverable(conn, conn.standby)) {
		conn.standby, err = c.launch(conn)
	}
	return conn.standby, err
}

// dismissStandby retires the standby and returns it, if there is one.
func (conn *connection) dismissStandby() *instance {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	standby := conn.standby
	if standby != nil {
		conn.standby = nil
		standby.retire()
	}
	return standby
}

func (c *connector) close(ctx context.Context, conn *connection) error {
	conn.mu.Lock()
	conn.closed = true
	close(conn.closing)
	inst := conn.instance
	conn.mu.Unlock()
	standby := conn.dismissStandby()

	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	inst.retire()
	if standby != nil {
		defer await(ctx, standby.ended, briefWait)
	}
	if kept := conn.kept.Load(); kept != nil {
		defer await(ctx, kept.ended, briefWait)
	}
	if !inst.hasStarted() {
		// It has nothing to flush, and shuts down whenever its Init returns.
		await(ctx, inst.ended, briefWait)
		return nil
	}
	if !await(ctx, inst.ended, longestWait) {
		return errors.New("the flag provider's Shutdown has not returned, and was abandoned")
	}
	return inst.shutdownErr
}

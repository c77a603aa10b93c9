package sqldep

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/watch"
)

// guardedConn admits a call when database/sql takes the connection, in Connect or ResetSession,
// and ends it when the connection goes back, in IsValid or Close. database/sql calls one of its
// methods at a time, and the same goes for its statements, rows and transactions.
type guardedConn struct {
	inner driver.Conn
	pool  *pool
	calls *watch.Calls
	// loan is set if inner belongs to a test's stub.
	loan *loan
	// prepared counts the statements that are open.
	prepared int

	checkout driverkit.Checkout
	// unclaimed abandons the dial's checkout, unless the first step stops it.
	unclaimed *time.Timer
	// deferred is an error for the next step, since database/sql drops those of ResetSession.
	deferred   error
	needsReset bool
	// mayBeStale is set from when the connection leaves the pool until the server first replies.
	mayBeStale bool
	broken     bool
}

func (c *guardedConn) ResetSession(ctx context.Context) error {
	c.needsReset, c.mayBeStale = true, true
	if c.deferred = c.admit(ctx); errors.Is(c.deferred, driver.ErrBadConn) {
		return c.deferred
	}
	return nil
}

// admit begins a checkout unless one is running. The driver's own reset follows the admission,
// since it may ping a server that is known to be down.
func (c *guardedConn) admit(ctx context.Context) (err error) {
	if c.claim(); c.broken {
		return driver.ErrBadConn
	}
	if !c.checkout.Running() {
		if c.checkout, err = driverkit.Admit(ctx, c.calls); err != nil {
			return err
		}
	}
	if !c.needsReset {
		return nil
	}
	c.needsReset = false
	resetter, ok := c.inner.(driver.SessionResetter)
	if !ok {
		return nil
	}
	s := c.newStep(ctx)
	defer s.release()
	if err := resetter.ResetSession(s.ctx); errors.Is(err, driver.ErrBadConn) {
		return c.note(s, err)
	}
	return nil
}

func (c *guardedConn) IsValid() bool {
	c.claim()
	c.checkout.End()
	c.deferred = nil
	validator, ok := c.inner.(driver.Validator)
	return !c.broken && (!ok || validator.IsValid()) && (c.loan == nil || c.prepared > 0 && !c.loan.scarce)
}

func (c *guardedConn) Close() error {
	c.claim()
	c.checkout.End()
	if c.loan != nil {
		release(c.loan.held, c.broken)
		return nil
	}
	return c.inner.Close()
}

// A step is one exchange with the server.
type step struct {
	ctx   context.Context
	began time.Time
	// cancel is set if ctx has the breaker's timeout.
	cancel context.CancelFunc
	cutter *cutter
}

func (c *guardedConn) newStep(ctx context.Context) step {
	ctx, cancel := c.calls.Bound(ctx)
	return step{ctx: ctx, began: time.Now(), cancel: cancel}
}

// enter returns the error with which the next step must fail, if any.
func (c *guardedConn) enter(ctx context.Context) (err error) {
	if err, c.deferred = c.deferred, nil; err != nil {
		return err
	}
	return c.admit(ctx)
}

// begin starts a step. Unless it fails, the step's release must follow.
func (c *guardedConn) begin(ctx context.Context) (step, error) {
	if err := c.enter(ctx); err != nil {
		return step{}, err
	}
	s := c.newStep(ctx)
	s.cutter = c.cutAfter(s.ctx)
	return s, nil
}

func (s step) release() {
	s.cutter.stop()
	if s.cancel != nil {
		s.cancel()
	}
}

// note records the result of a step, and returns the error to give for it.
func (c *guardedConn) note(s step, err error) error {
	if err == nil {
		c.replied(s, nil)
		return nil
	}
	if errors.Is(err, driver.ErrSkip) {
		return err
	}
	lost := errors.Is(err, driver.ErrBadConn)
	if lost && c.loan != nil {
		c.broken = true // The stub must not lend it again.
	}
	if s.cutter.hasCut() || lost && s.cancel != nil && s.ctx.Err() != nil {
		// database/sql would repeat a step that fails as a bad connection, each time for a whole timeout.
		c.broken, err = true, fmt.Errorf("closed a connection that did not answer: %w", s.ctx.Err())
	}
	switch ended := s.ctx.Err() != nil; {
	case lost && c.mayBeStale && !ended:
		c.checkout.Abandon()
	case ended, !benign(err):
		c.checkout.Failed(s.ctx, s.began, c.calls.Timeout(), err)
	case isReply(err):
		c.replied(s, c.pool.refusal(err))
	}
	return err
}

func (c *guardedConn) replied(s step, warning error) {
	c.mayBeStale = false
	c.checkout.Replied()
	c.calls.Record(s.ctx, s.began, warning)
}

package sqldep

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// claimWithin is how long a new connection keeps the admission of its dial. database/sql also
	// dials for callers who have stopped waiting, and then never says that the connection is idle.
	claimWithin = time.Second
	// A login with no deadline is looked at after each lookEvery, and prompts a check at slowLogin.
	lookEvery = 250 * time.Millisecond
	slowLogin = 4 * lookEvery
)

func (c *connector) connectGuarded(ctx context.Context, calls *watch.Calls) (driver.Conn, error) {
	stats := c.pool.db.Stats()
	limited := stats.MaxOpenConnections > 0
	if limited && stats.OpenConnections >= stats.MaxOpenConnections { // This login takes the last place.
		if err := c.refuseIfSilent(ctx, calls); err != nil {
			return nil, err
		}
	}
	checkout, err := driverkit.Admit(ctx, calls)
	if err != nil {
		return nil, err
	}
	conn := &guardedConn{pool: c.pool, calls: calls, checkout: checkout}
	s := conn.newStep(ctx)
	defer s.release()
	login, end := context.WithCancelCause(s.ctx)
	defer end(nil)
	if _, hasDeadline := login.Deadline(); !hasDeadline && limited {
		go c.endIfSilent(login, end, calls)
	}
	if conn.inner, err = c.dialWithin(login, checkout); err != nil {
		left := errors.Is(err, bounded.ErrAbandoned)
		if left {
			err = fmt.Errorf("the login got no answer: %w", s.ctx.Err())
		}
		if cause := context.Cause(login); s.ctx.Err() == nil && errors.Is(cause, admission.ErrRefused) {
			err = cause
		} else {
			checkout.Failed(s.ctx, s.began, calls.Timeout(), c.describe(err))
		}
		if !left {
			checkout.Abandon() // Only the first outcome counts.
		}
		return nil, err
	}
	if lent, ok := conn.inner.(*loan); ok {
		conn.inner, conn.loan = lent.Conn, lent
	}
	conn.unclaimed = time.AfterFunc(claimWithin, checkout.Abandon)
	return conn, nil
}

// refuseIfSilent admits no trial of a server that has not answered the last check. Such a login
// must not fill the pool, since database/sql lets nothing refuse the callers who wait for one.
func (c *connector) refuseIfSilent(ctx context.Context, calls *watch.Calls) error {
	if !c.pool.silent.Load() {
		return nil
	}
	return calls.Refuse(ctx)
}

// endIfSilent ends a login that would now be refused. database/sql logs in for the callers who wait
// for a full pool one at a time, and with no deadline. While that login hangs the pool stays full,
// however many connections close, so none of them is refused, and none is served after the outage.
func (c *connector) endIfSilent(login context.Context, end context.CancelCauseFunc, calls *watch.Calls) {
	for waited := lookEvery; ; waited += lookEvery {
		select {
		case <-login.Done():
			return
		case <-time.After(lookEvery):
		}
		if err := c.refuseIfSilent(login, calls); err != nil {
			end(err)
		} else if waited == slowLogin {
			calls.CheckSoon()
		}
	}
}

// claim takes over the dial's checkout, if that is still running.
func (c *guardedConn) claim() {
	if c.unclaimed != nil && !c.unclaimed.Stop() {
		c.checkout = driverkit.Checkout{}
	}
	c.unclaimed = nil
}

package sqldep

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"
)

// guardedTx is a transaction, all of which belongs to its connection's checkout.
type guardedTx struct {
	inner driver.Tx
	conn  *guardedConn
	// caller is the context that began the transaction, and step.ctx is the one that the driver has.
	caller context.Context
	step   step
	// abort ends step.ctx. It is set if the breaker's timeout applies.
	abort context.CancelFunc
}

func (c *guardedConn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *guardedConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	if err := c.enter(ctx); err != nil {
		return nil, err
	}
	tx := &guardedTx{conn: c, caller: ctx, step: step{ctx: ctx}}
	if _, bounded := ctx.Deadline(); !bounded && c.calls.Timeout() > 0 {
		tx.step.ctx, tx.abort = context.WithCancel(ctx)
	}
	tx.step.cutter = c.cutAfter(tx.step.ctx)
	err := tx.run(func() (err error) {
		if beginner, ok := c.inner.(driver.ConnBeginTx); ok {
			tx.inner, err = beginner.BeginTx(tx.step.ctx, opts)
		} else if opts != (driver.TxOptions{}) {
			err = errors.New("the database driver has no isolation levels or read-only transactions")
		} else {
			tx.inner, err = c.inner.Begin() //nolint:staticcheck // The driver has no other.
		}
		return err
	})
	if err != nil {
		tx.release()
		return nil, err
	}
	return tx, nil
}

// run makes one step. Drivers keep BeginTx's context for the whole transaction, so a deadline on
// it would bound more than the step.
func (t *guardedTx) run(exchange func() error) error {
	s := t.step
	s.began = time.Now()
	if t.abort == nil {
		return t.conn.note(s, exchange())
	}
	timer := time.AfterFunc(t.conn.calls.Timeout(), t.abort)
	err := exchange()
	if !timer.Stop() && err != nil {
		t.conn.broken = true
		s.ctx, s.cutter, err = t.caller, nil, fmt.Errorf("a step of the transaction got no answer: %w", context.DeadlineExceeded)
	}
	return t.conn.note(s, err)
}

func (t *guardedTx) release() {
	t.step.release()
	if t.abort != nil {
		t.abort()
	}
}

func (t *guardedTx) Commit() error {
	defer t.release()
	return t.run(t.inner.Commit)
}

func (t *guardedTx) Rollback() error {
	defer t.release()
	if t.caller.Err() == nil {
		return t.run(t.inner.Rollback)
	}
	// The transaction has outlasted its context, which need not be the server's fault. database/sql
	// then keeps only a connection that has both of these.
	_, resets := t.conn.inner.(driver.SessionResetter)
	_, validates := t.conn.inner.(driver.Validator)
	err := t.inner.Rollback()
	t.conn.broken = t.conn.broken || !resets || !validates || t.step.cutter.hasCut()
	return err
}

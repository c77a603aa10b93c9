package poolcheck

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// patience is how long an attempt may go on.
	patience = time.Minute
	// maxRunning bounds the goroutines that a client which ignores its context can hold.
	maxRunning = 32
)

var errStuck = errors.New("earlier checks have not returned, because the client ignores their context")

// An attempt gets a connection and asks on it, on a goroutine that may outlast its check.
type attempt struct {
	began     time.Time
	borrows   bool
	cancel    context.CancelFunc
	connected atomic.Bool
	asked     time.Time // It is set before connected is.

	// These are set before the attempt is sent to Checker.finished.
	err      error
	answered bool
	ended    time.Time
}

// start begins an attempt. If the connection that get returns is not the pool's, and it answers,
// it becomes the check's own.
func (c *Checker) start(get func(context.Context) (Conn, error), borrows bool) *attempt {
	lifetime := c.lifetime
	lasting, end := context.WithTimeout(lifetime, patience)
	ctx, cancel := context.WithCancel(context.WithValue(lasting, lastingKey{}, lasting))
	a := &attempt{began: time.Now(), borrows: borrows, cancel: cancel}
	c.running.Add(1)
	go func() {
		defer end()
		// This turns a panic into an error, and waits however long the client takes.
		a.err = bounded.Call(context.Background(), 0, func(context.Context) error {
			conn, err := get(ctx)
			if err != nil {
				return err
			}
			a.asked = time.Now()
			a.connected.Store(true)
			defer func() {
				if a.answered && !borrows && ctx.Err() == nil {
					c.keep(lifetime, conn)
				} else {
					conn.Close()
				}
			}()
			err = conn.Ask(ctx)
			a.answered = err == nil || watch.IsWarning(err) || watch.IsUnfit(err)
			return err
		}, nil)
		a.ended = time.Now()
		c.finished <- a // It has room, since an attempt counts as running until it is received.
		if checkSoon := c.checkSoon.Load(); checkSoon != nil && a.answered && c.failed.Load() {
			(*checkSoon)()
		}
	}()
	return a
}

type lastingKey struct{}

// Lasting returns the context for a step of [Pool.Dial] that must not begin anew at each check. It
// ends as Dial's does, except that a newer login does not cancel it.
func Lasting(ctx context.Context) context.Context {
	if lasting, ok := ctx.Value(lastingKey{}).(context.Context); ok {
		return lasting
	}
	return ctx
}

// stop cancels an attempt, which may be nil. Its result will be disregarded.
func stop(slot **attempt) {
	if *slot != nil {
		(*slot).cancel()
		*slot = nil
	}
}

// waited returns how long an attempt, which may be nil, has been waiting for its connection.
func (a *attempt) waited() time.Duration {
	if a == nil || a.connected.Load() {
		return 0
	}
	return time.Since(a.began)
}

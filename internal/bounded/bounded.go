// Package bounded calls code that may hang, panic or ignore its context.
package bounded

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// ErrAbandoned is the result of a call that outlived its context and grace.
var ErrAbandoned = errors.New("did not return in time and was abandoned")

var errGoexit = errors.New("exited its goroutine without returning")

// PanicError is the result of a call that panicked.
type PanicError struct {
	Text  string // Text is the panic's value, formatted.
	Stack []byte
}

func (e *PanicError) Error() string { return "panic: " + e.Text }

// Call runs fn on its own goroutine and returns its result. Once ctx ends, fn
// has the grace period to return an error of its own. After that Call returns
// ErrAbandoned. If fn ever does return, late gets its result on fn's goroutine,
// unless late is nil.
func Call(ctx context.Context, grace time.Duration, fn func(context.Context) error, late func(error)) error {
	var settled atomic.Bool // Whoever sets it first decides who gets the result.
	result := make(chan error, 1)
	go func() {
		err := errGoexit
		defer func() {
			if value := recover(); value != nil {
				err = &PanicError{Text: fmt.Sprint(value), Stack: debug.Stack()}
			}
			if settled.CompareAndSwap(false, true) {
				result <- err
			} else if late != nil {
				late(err)
			}
		}()
		if err = fn(ctx); err != nil {
			_ = err.Error() // An error that holds a nil pointer panics here, and not where it is logged.
		}
	}()

	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(grace):
	}
	if settled.CompareAndSwap(false, true) {
		return ErrAbandoned
	}
	return <-result
}

// stopTail is what a step of a stop leaves for the steps after it.
const stopTail = time.Second

// BeforeTail returns when a step of a stop must end so that those after it can still
// run. Near the deadline the tail is a third of what is left, so that each of several
// hung steps leaves some time to the next.
func BeforeTail(deadline time.Time) time.Time {
	return deadline.Add(-min(stopTail, max(time.Until(deadline)/3, 0)))
}

// Until is Call for a step of a stop, which must be over by deadline. The
// context ends a little sooner, so that fn can report what it left undone.
func Until(ctx context.Context, deadline time.Time, fn func(context.Context) error, late func(error)) error {
	grace := max(min(time.Until(deadline)/10, 100*time.Millisecond), time.Millisecond)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-grace))
	defer cancel()
	return Call(ctx, grace, fn, late)
}

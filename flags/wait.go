package flags

import (
	"context"
	"sync/atomic"
	"time"
)

// maxHung bounds the evaluations that an instance holds past their timeout, and apart
// from them its Track calls.
const maxHung = 512

// maxTimeouts bounds an evaluation whose answer has to be checked with further questions.
// Each has a timeout of its own, or a healthy provider would be cut off for our asking.
const maxTimeouts = 4

var (
	errHung     = generalFailure(blameProvider, "%d calls to the flag provider have not returned", maxHung)
	errDeadline = generalFailure(blameNobody, "the caller's deadline came before the flag provider's answer")
)

// A waitLimit bounds a caller's wait for the real provider.
type waitLimit struct {
	// timeout is negative if the provider is called on the caller's goroutine.
	timeout  time.Duration
	timedOut *failure
}

// run calls fn on a goroutine of its own, and returns why it has stopped waiting for it,
// if it has. giveUp is called if fn is not run or outlives the timeout, which hung counts.
// fn may renew the timeout, up to maxTimeouts in all.
func (l waitLimit) run(waiting context.Context, hung *atomic.Int32, giveUp func(*failure), fn func(renew func())) *failure {
	if hung.Load() >= maxHung {
		giveUp(errHung)
		return errHung
	}
	ended := make(chan *failure, 1)
	timer := time.AfterFunc(l.timeout, func() {
		hung.Add(1)
		giveUp(l.timedOut)
		ended <- l.timedOut
	})
	began := time.Now()
	renew := func() {
		if time.Since(began)/(maxTimeouts-1) <= l.timeout && timer.Stop() {
			timer.Reset(l.timeout)
		}
	}
	go func() {
		if fn(renew); timer.Stop() {
			ended <- nil
		} else {
			hung.Add(-1)
		}
	}()
	select {
	case late := <-ended:
		return late
	case <-waiting.Done():
		return errDeadline
	}
}

// untilDeadline returns a context that ends at the deadline of ctx, but is not cancelled with it.
func untilDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithoutCancel(ctx), func() {}
}
